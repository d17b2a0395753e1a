#include <algorithm>

#include "net/inputs.hpp"
#include "net/orthogonal.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

using Type = ObservationPart::Type;

TEST_CASE("fill_orthogonal: columns are orthogonal, with length equal to the gain") {
  Random random;
  MatrixBuffer weights, gram;
  fill_orthogonal(weights.reshape(70, 33), 2, random);
  simd::kernels().products.multiply_transposed(weights.view(), weights.view(),
                                               gram.reshape(33, 33));
  Floats expected(33 * 33);
  for (std::size_t i = 0; i < 33; ++i) expected[i * 34] = 4;
  check_close(gram.view().flat(), expected);
}

Plan plan_with_layers(const std::string& layers, const std::string& id = "CartPole-v1") {
  return make_plan(config_with({"env.id=" + id, "network.layers={" + layers + "}"}));
}

TEST_CASE("shorthand: hidden gives each head its own layers, and acting runs only the policy's") {
  const Plan plan = make_plan(config_with({"network.hidden=[64, 32]"}));
  const Graph acting = plan.policy().architecture.greedy_subgraph();
  CHECK(acting.parameter_count() == 5 * 64 + 65 * 32 + 33 * 2);
  CHECK(plan.policy().architecture.layout().count() ==
        acting.parameter_count() + 5 * 64 + 65 * 32 + 33);
}

Graph shorthand_for(std::vector<ObservationPart> parts) {
  return make_plan(config_with({}), Spaces{std::move(parts), {{.choices = 2}}})
      .policy()
      .architecture.graph();
}

TEST_CASE("shorthand: images are found in either channel order, and each part gets a branch") {
  for (const auto& [given, read] :
       std::vector<std::pair<Shape, Shape>>{{{96, 96, 3}, {3, 96, 96}},
                                            {{3, 60, 80}, {3, 60, 80}},
                                            {{60, 80, 3}, {3, 60, 80}},
                                            {{7, 7, 20}, {20, 7, 7}},
                                            {{84, 84}, {1, 84, 84}},
                                            {{4, 9, 9, 3}, {12, 9, 9}}}) {
    const Graph graph = shorthand_for({{"observation", given, Type::byte}});
    CHECK(graph.layers[graph.layers[*graph.find("cnn_1")].inputs[0]].shape == read);
  }
  const Spaces camera{{{"observation.eye", {9, 12, 3}, Type::byte}}, {}};
  CHECK(input_layer("observation.eye", camera, input_parts(camera), InputSpec::Form::features, {})
            .shape == Shape{3, 9, 12});
  CHECK(!shorthand_for({{"observation", {8, 17}}}).find("cnn_1"));
  const Graph graph = shorthand_for({{"observation.eye", {9, 9, 1}, Type::byte},
                                     {"observation.a b", {2, 2}},
                                     {"observation.gear", {}, Type::choice, {1}, {5}}});
  CHECK(graph.layers[*graph.find("features")].shape == Shape{128 + 4 + 5});
}

TEST_CASE("input encoder: images become channels-first, and choices one-hot from their lowest") {
  const Spaces spaces{{{"observation.eye", {1, 2, 2}, Type::byte},
                       {"observation.gear", {}, Type::choice, {3}, {5}}},
                      {}};
  Floats row{4, 0};
  std::ranges::copy(std::array<std::uint8_t, 4>{255, 51, 0, 102},
                    bytes_in(std::span(row).subspan(1)));
  const NetworkInputs inputs{{row.data(), 1, 2}};
  check_close(InputEncoder(input_layer("observation.eye", spaces, input_parts(spaces),
                                       InputSpec::Form::image, true),
                           spaces, spaces.row_layout())
                  .encode(inputs)
                  .flat(),
              Floats{1, 0, 0.2F, 0.4F});
  check_close(InputEncoder(input_layer("observation", spaces, input_parts(spaces),
                                       InputSpec::Form::features, {}),
                           spaces, spaces.row_layout())
                  .encode(inputs)
                  .flat(),
              Floats{1, 0.2F, 0, 0.4F, 0, 1, 0});
}

TEST_CASE("graph builder: layers come in any order, and an unused one is dropped with a notice") {
  const Plan plan = plan_with_layers(
      "value.input='trunk', spare={input='trunk',size=9}, policy.input='trunk', "
      "trunk={input='observation',size=8}");
  CHECK(plan.policy().architecture.layout().count() == 5 * 8 + 9 * 2 + 9);
  CHECK(plan.config.notices == Names{"no output needs layer 'spare', so it is left out"});
}

TEST_CASE("subgraph: keeps a layer that only a later step reads, and counts tied weights once") {
  const Plan plan = plan_with_layers(
      "note={input='observation',size=4}, then={kind='previous',input='note'}, "
      "again={input='then',weights='note'}, policy.input='again', "
      "own={input='observation',weights='note'}, value.input='own'");
  const Graph& graph = plan.policy().architecture.graph();
  CHECK(plan.config.notices.empty());
  CHECK(graph.subgraph({"policy"}).find("note"));
  CHECK(graph.subgraph({"policy"}).parameter_count() == 20 + 10);
  CHECK(graph.subgraph({"value"}).parameter_count() == 20 + 5);
  CHECK(plan.policy().architecture.layout().count() == 20 + 10 + 5);
}

TEST_CASE("graph builder: an invalid graph is refused with the layer's name") {
  const auto refuses = [](const std::string& layers, const std::string& complaint,
                          const std::string& id = "CartPole-v1") {
    check_error([&] { plan_with_layers("value.input='observation', " + layers, id); }, complaint);
  };
  refuses("a.input='value'", "no layer named 'policy'");
  refuses("policy.input='obsrevation'", "did you mean 'observation'?");
  refuses("policy.input='action'", "reads 'action', which does not exist");
  refuses("policy.input='a', a={input='b',size=1}, b={input='a',size=1}", "a reads b reads a");
  refuses("policy.input='a', a.input='observation'", "layer 'a' needs a size");
  refuses("policy={input='observation',size=3}",
          "'policy' has shape [3], but the algorithm needs [2]");
  refuses("policy={kind='add',input=['observation','value']}",
          "'policy' cannot add 'observation' [4] and 'value' [1]");
  refuses("policy={input='observation',weights='value'}",
          "[[2, 4], [2]], but 'value' has dense parameters [[1, 4], [1]]");
  refuses("policy={input='observation',weights='policy'}", "has none of its own");
  refuses("policy={kind='conv2d',input='observation'}",
          "needs [channels, height, width], but reads 'observation' [4]");
  refuses("policy={kind='embedding',input='observation'}", "needs a Discrete");
  refuses("policy.input='p', p={kind='previous',input='s'}, s={kind='add',input=['p']}",
          "'p' needs a size");
  refuses(
      "policy.input='p', p={kind='previous',input='s',size=3}, "
      "s={kind='concat',input=['p','value']}",
      "'p' has shape [3], but 's' has [4]");
  refuses("policy={kind='conv2d',input='observation',kernel=17}",
          "[17, 17], which does not fit in 'observation' [3, 16, 16]", "Catch-v0");
  refuses(
      "policy={kind='concat',input=['c','value']}, c={kind='conv2d',input='observation',size=2}",
      "cannot join 'c' [2, 14, 14] and 'value' [1]", "Catch-v0");
}

TEST_CASE("layer options: frozen weights ignore weight decay, and lr_scale multiplies the step") {
  const auto change_of = [](const std::string& keys) {
    const Plan plan = make_plan(config_with(
        {"network.layers={a={input='observation',size=3" + keys +
             "}, policy.input='a', value.input='a'}",
         "optimizer={kind='sgd', lr=0.1, weight_decay=0.5, clip_norm=0}", "sync.workers=2"}));
    SyncFixture fixture(plan);
    const Floats before = fixture.model.parameters.host;
    fixture.run(
        [&](std::size_t, Sync& sync) { sync.apply(0, FlatBuffer(Floats(before.size(), 1)), 1); });
    const auto moved = [&](const char* name) {
      const std::size_t at = plan.policy().architecture.layout().find(name)->range.offset;
      return fixture.model.parameters.host[at] - before[at];
    };
    return Floats{moved("a.weight"), moved("value.weight")};
  };
  const Floats usual = change_of("");
  CHECK(change_of(",frozen=true") == Floats{0, usual[1]});
  check_close(change_of(",lr_scale=3"), Floats{3 * usual[0], usual[1]});
}

}  // namespace
}  // namespace rltrain::testing
