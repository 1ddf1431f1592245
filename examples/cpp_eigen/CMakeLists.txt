cmake_minimum_required(VERSION 3.20...4.0)
project(eigen_host LANGUAGES CXX)

find_package(lsqcore 0.1 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)

add_executable(eigen_host eigen_host.cpp)
target_link_libraries(eigen_host PRIVATE lsqcore::lsqcore Eigen3::Eigen)
# Settings that would break a library which shared Eigen's functions with its host.
target_compile_options(eigen_host PRIVATE -O2 -march=native -ffast-math)
target_compile_definitions(eigen_host PRIVATE EIGEN_MAX_ALIGN_BYTES=64 EIGEN_DEFAULT_TO_ROW_MAJOR)
set_target_properties(eigen_host PROPERTIES CXX_STANDARD 20)
