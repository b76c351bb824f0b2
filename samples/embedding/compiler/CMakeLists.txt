# A C program that compiles Doall as it runs. The Makefile beside this builds it with pkg-config instead.
#
#   cmake -B build && cmake --build build && build/integrate 'x * x'
cmake_minimum_required(VERSION 3.20)
project(Integrate LANGUAGES C)

find_package(Doall 0.1 REQUIRED)

add_executable(integrate main.c)
target_link_libraries(integrate PRIVATE Doall::doall)
