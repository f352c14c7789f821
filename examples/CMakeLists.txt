# cmake -G Ninja -S examples -B build -DXEGEN_PLATFORM=bmg && ninja -C build
cmake_minimum_required(VERSION 3.21)
project(kernels NONE)

find_program(XEGEN xegen REQUIRED)
set(XEGEN_PLATFORM bmg CACHE STRING "The GPU to compile for")

foreach(name saxpy reduce)
  add_custom_command(
    OUTPUT ${name}.bin
    COMMAND ${XEGEN} compile ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cl -p ${XEGEN_PLATFORM} --emit zebin -o ${name}.bin -MD
    DEPENDS ${name}.cl
    DEPFILE ${name}.d
    VERBATIM)
  list(APPEND binaries ${name}.bin)
endforeach()
add_custom_target(kernels ALL DEPENDS ${binaries})
