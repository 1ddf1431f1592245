cmake_minimum_required(VERSION 3.20...4.0)
project(lsqcore_tests LANGUAGES CXX)

add_subdirectory(../../examples/cpp example)
add_executable(test_api test_api.cpp)
target_link_libraries(test_api PRIVATE lsqcore::lsqcore)

enable_testing()
add_test(NAME api COMMAND test_api)
add_test(NAME example COMMAND fit_line)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "y = 1 \\+ 2 t")
