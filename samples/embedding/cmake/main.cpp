// Calls a Doall function on a std::vector, which it changes in place.
#include "heat.h"

#include <iostream>
#include <memory>
#include <vector>

template <typename T> static std::unique_ptr<T, void (*)(T *)> own(T *object, void (*release)(T *)) {
  return {object, release};
}

static bool run(doall_error *error) {
  std::vector<double> rod = {0, 0, 16, 0, 0};
  int64_t length = static_cast<int64_t>(rod.size());

  auto context = own(doall_context_create(nullptr, error), doall_context_release);
  if (!context) return false;
  auto module = own(heat_module_create(context.get(), error), heat_module_release);
  auto u =
      own(doall_array_wrap(context.get(), DOALL_F64, 1, &length, rod.data(), error), doall_array_release);
  double highest = 0;
  if (!module || !u || !heat_spread(module.get(), u.get(), 2, &highest, error)) return false;

  for (double temperature : rod) std::cout << temperature << ' ';
  std::cout << "highest " << highest << '\n';
  return true;
}

int main() {
  doall_error error = {};
  bool succeeded = run(&error);
  if (!succeeded) std::cerr << doall_error_message(&error) << '\n';
  doall_error_clear(&error);
  return succeeded ? 0 : 1;
}
