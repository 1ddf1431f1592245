# Finds Eigen's headers, and sets eigen_include and eigen_version.
#
# An sdist carries the pinned ones. Making it, or a wheel from a clone, takes them from the build
# environment, and never the system's. Plain CMake on a clone takes any Eigen that it can find.
set(eigen_version 3.4.1)
set(eigen_include "${PROJECT_SOURCE_DIR}/third_party/eigen-${eigen_version}")
if(EXISTS "${eigen_include}/unsupported/Eigen/SpecialFunctions")
  return()
endif()

set(eigen_copy "${eigen_include}")
if(SKBUILD)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix'))"
    OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_package(Eigen3 ${eigen_version} EXACT CONFIG REQUIRED PATHS "${eigen_prefix}" NO_DEFAULT_PATH)
else()
  find_package(Eigen3 CONFIG REQUIRED)
endif()
set(eigen_version ${Eigen3_VERSION})
get_target_property(eigen_include Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)

if(SKBUILD_STATE STREQUAL "sdist")
  file(COPY "${eigen_include}/Eigen" DESTINATION "${eigen_copy}")
  foreach(part SpecialFunctions src/SpecialFunctions)
    get_filename_component(folder "${eigen_copy}/unsupported/Eigen/${part}" DIRECTORY)
    file(COPY "${eigen_include}/unsupported/Eigen/${part}" DESTINATION "${folder}")
  endforeach()
endif()
