// Giving up and retaking the GIL, safely in a daemon thread too.
//
// Up to 3.13, an interpreter that is exiting ends any other thread that asks for the GIL by
// unwinding its stack, which aborts the process on reaching a destructor. Such a thread is parked
// instead, as Python itself does from 3.14.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace mbica::bindings {

// Runs calls of Python's C interface, which throw nothing: only that unwinding can leave them.
template <class Call>
[[gnu::noinline]] void park_if_exiting(Call call) {
  struct Parking {
    bool returned = false;
    ~Parking() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } parking;
  call();
  parking.returned = true;
}

class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    park_if_exiting([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

// From any thread that does not hold the GIL. `call` returns false if it has set an exception.
template <class Call>
void call_python(Call call) {
  PyGILState_STATE state{};
  bool succeeded = false;
  park_if_exiting([&] {
    while (!Py_IsInitialized()) std::this_thread::sleep_for(std::chrono::hours(1));
    state = PyGILState_Ensure();
    succeeded = call();
  });
  if (succeeded) return PyGILState_Release(state);
  pybind11::error_already_set error;
  PyGILState_Release(state);
  throw error;
}

}  // namespace mbica::bindings
