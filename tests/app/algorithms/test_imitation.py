"""Learning from a teacher through the bridge and through a plug-in."""

from pathlib import Path

import pytest
from harness import SUPPORT, metrics_of, rltrain, rltrain_json, sets
from plugin import build

pytestmark = pytest.mark.usefixtures("python_on_path")
TEACHER = "algorithm={rl_weight=0, teacher_weight=1}"
STUDENT = "algorithm={rl_weight=0, student_weight=1}"


def bridged(name):
    Path("base.toml").write_text(
        f"""run.steps = 3000
        optimizer = {{ kind = "adam", lr = 1e-2 }}
        algorithm.kind = "actor_critic"
        eval = {{ every = 3000, count = 1 }}
        [env]
        kind = "gymnasium"
        id = "scripted:{name}-v0"
        path = ["{SUPPORT}"]
        count = 8"""
    )
    return ["run", "base.toml", "--out", "run"]


@pytest.mark.parametrize(
    ("forcing", "loss"), [(TEACHER, "teacher_loss"), (STUDENT, "student_loss")]
)
def test_a_python_teacher_is_imitated_in_every_kind_of_action(forcing, loss):
    results = rltrain_json(*bridged("Everything"), *sets(forcing, "env.options.teaches=true"))
    assert results["best"]["holdout"]["return"] == 5
    losses = {name for line in metrics_of(Path("run")) for name in line}
    assert losses & {"teacher_loss", "student_loss"} == {loss}


@pytest.mark.parametrize("kind", ["barrier", "locked", "hogwild", "allreduce"])
@pytest.mark.parametrize("forcing", [TEACHER, STUDENT])
def test_a_plug_in_teaches_under_every_sync_kind(forcing, kind):
    ranks = 2 if kind == "allreduce" else None
    assignments = sets(forcing, f"sync={{kind='{kind}', workers=2}}", "env.frame_stack=2")
    results = rltrain_json(*build(), *assignments, ranks=ranks)
    assert results["best"]["holdout"]["is_success"] == 1


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("(void)", "the teacher's action is missing"),
        ("result->teacher_action[0] = 7; (void)", "the teacher's action 7 is not a choice"),
        ("result->teacher_action[0] = 0; (void)", "the action mask forbids the teacher's action 0"),
    ],
)
def test_a_teacher_that_cannot_be_followed_is_named(new, cause):
    assert cause in rltrain(*build("result->teacher_action[0] = ", new), status=1).stderr


def test_a_teacher_outside_the_bounds_is_named():
    wrapper = "env.wrappers=['scripted:Overreaching']"
    done = rltrain(*bridged("Everything"), *sets("env.options.teaches=true", wrapper), status=1)
    assert "the teacher's action 9 is outside [-2, 2]" in done.stderr


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        (STUDENT, "'algorithm.student_weight' needs a teacher"),
        ("algorithm.rl_weight=0", "every loss has weight 0"),
        ("eval.mode=beam", "an environment in Python"),
    ],
)
def test_an_invalid_imitation_config_is_refused_before_the_first_step(assignment, cause):
    assert cause in rltrain(*bridged("Counter"), *sets(assignment), status=2).stderr
    assert not Path("run").exists()
