# Clang 22 with the C++ library of the GCC on PATH. By itself it takes the system's, which on
# Debian 12 is too old for C++23.
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc PARENT_PATH gcc_directory)
set(CMAKE_CXX_FLAGS_INIT --gcc-install-dir=${gcc_directory})
