cmake_minimum_required(VERSION 3.20...4.0)
project(fit_line LANGUAGES CXX)

add_subdirectory(../.. lsqcore)
add_executable(fit_line fit_line.cpp)
target_link_libraries(fit_line PRIVATE lsqcore::lsqcore)
