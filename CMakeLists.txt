cmake_minimum_required(VERSION 3.22)
project(benchbox VERSION 0.2.0 DESCRIPTION "Database benchmark engine scripted in Lua" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(BENCHBOX_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
option(BENCHBOX_WERROR "Treat warnings as errors" OFF)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-fno-plt -Wall -Wextra $<$<BOOL:${BENCHBOX_WERROR}>:-Werror>)
if(BENCHBOX_SANITIZE)
  add_compile_options(-fsanitize=${BENCHBOX_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${BENCHBOX_SANITIZE})
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # As a shared library beside ASan, GCC's UBSan ignores log_path.
    add_link_options(-static-libasan -static-libubsan)
  endif()
  # ASan looks for the C++ runtime at start-up; without it, an exception inside a library loaded later aborts.
  link_libraries(-Wl,--push-state,--no-as-needed -l:libstdc++.so.6 -Wl,--pop-state)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET lua5.4 lua5.4-cjson libcurl libmariadb sqlite3 jansson libssl libcrypto zlib libzstd)
# On its own, so that one from another prefix is not passed over for the system's.
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(ODBC_HEADERS sqlext.h REQUIRED) # The library itself is loaded at run time.

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS engine/*/*.c)
include(cmake/embed.cmake)

add_library(engine OBJECT ${engine_sources} ${CMAKE_BINARY_DIR}/embedded_table.c)
target_include_directories(engine PUBLIC engine PRIVATE ${ODBC_HEADERS})
target_compile_definitions(engine PUBLIC BENCHBOX_VERSION="${PROJECT_VERSION}")
target_link_libraries(engine PUBLIC PkgConfig::LIBPQ PkgConfig::DEPS ${CSV_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(benchbox engine/main.c)
target_link_libraries(benchbox PRIVATE engine)

# Runs the specs, and the generator of the man page.
add_executable(spec-host spec/host.c)
target_link_libraries(spec-host PRIVATE engine)

add_executable(bare-loop EXCLUDE_FROM_ALL spec/bench/bare_loop.c)
target_include_directories(bare-loop PRIVATE engine)
target_link_libraries(bare-loop PRIVATE PkgConfig::LIBPQ PkgConfig::DEPS)

include(cmake/fuzz.cmake)
include(cmake/package.cmake)
