#include "env/gymnasium/interpreters.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "config/key_error.hpp"
#include "env/gymnasium/service.hpp"

namespace rltrain {
namespace {

/// A config that asks for more may yet be refused. The rest start once they are needed.
constexpr std::size_t most_early_starts = 64;

Bridge& bridge_to_instance() {
  if (caller() == nullptr) {
    throw KeyError("env.id", "this environment was an instance in a Python program",
                   "give it again as `env` to rltrain.train or Run.resume; for eval, set env.id");
  }
  count_parent_cpu();
  return *caller();
}

}  // namespace

Interpreter::Interpreter(const EnvSource& source, double timeout)
    : bridge(source.is_instance
                 ? bridge_to_instance()
                 : own_bridge_.emplace(gymnasium_service(), source.python, timeout)) {}

Bridge& Interpreter::select(std::size_t batch) {
  if (std::exchange(selected_, batch) == batch) return bridge;
  std::string message;
  pack(message, static_cast<std::uint32_t>(batch));
  bridge.ask(Bridge::Request::select_batch, message);
  return bridge;
}

void Interpreter::start_closing() {
  if (own_bridge_) own_bridge_->start_closing();
}

InterpreterPool::InterpreterPool(Sequel sequel) : sequel_(sequel) {
  const std::scoped_lock lock(mutex);
  check(current == nullptr, "one pool of interpreters");
  current = this;
}

InterpreterPool::~InterpreterPool() {
  close_idle();
  const std::scoped_lock lock(mutex);
  current = nullptr;
}

void InterpreterPool::start(const EnvSource& source, const std::string& recipe, std::size_t count,
                            double timeout) {
  const std::scoped_lock lock(mutex);
  if (current == nullptr || source.is_shared || source.is_instance) return;
  for (std::size_t i = 0; i < count && current->idle_.size() < most_early_starts; ++i) {
    auto interpreter = std::make_shared<Interpreter>(source, timeout);
    interpreter->bridge.send(Bridge::Request::preload, recipe);
    current->idle_.push_back({source, std::move(interpreter), false});
  }
}

std::shared_ptr<Interpreter> InterpreterPool::take(const EnvSource& source,
                                                   const EnvRequest& request, bool is_first_shard) {
  if (source.is_instance && !source.is_shared)
    throw KeyError("eval.share_env",
                   "an instance is the only copy, so eval.share_env must be true");
  const auto start_new = [&] { return std::make_shared<Interpreter>(source, request.timeout); };
  const std::scoped_lock lock(mutex);
  if (current == nullptr || request.video_format) return start_new();
  if (source.is_shared) return current->shared_ ? current->shared_ : current->shared_ = start_new();

  std::vector<Entry>& idle = current->idle_;
  const auto find = [&](bool has_copy) {
    return std::ranges::find_if(idle, [&](const Entry& entry) {
      return entry.source == source && entry.has_copy == has_copy;
    });
  };
  const bool takes_copy = is_first_shard && request.is_evaluation() && !request.is_handed_on;
  auto found = takes_copy ? find(true) : idle.end();
  if (found == idle.end()) found = find(false);
  std::shared_ptr<Interpreter> interpreter = found != idle.end() ? found->interpreter : start_new();
  if (found != idle.end()) idle.erase(found);
  if (request.is_handed_on) idle.push_back({source, interpreter, true});
  return interpreter;
}

bool InterpreterPool::holds_copy() {
  const std::scoped_lock lock(mutex);
  return current != nullptr && std::ranges::any_of(current->idle_, &Entry::has_copy);
}

void InterpreterPool::close_idle() {
  const std::scoped_lock lock(mutex);
  if (current == nullptr) return;
  for (const Entry& entry : current->idle_) entry.interpreter->start_closing();
  current->idle_.clear();
}

}  // namespace rltrain
