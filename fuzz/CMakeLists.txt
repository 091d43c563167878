# The tests' build compiles the targets too, so that they are linted and stay in step.
add_library(fuzz_targets OBJECT main.c models.c readers.c)
target_link_libraries(fuzz_targets PRIVATE nce_internals)

if(NCE_FUZZ)
  add_executable(fuzzer ${io_sources} ${report_sources})
  target_link_libraries(fuzzer PRIVATE fuzz_targets nce_internals PkgConfig::FORMATS
                        PkgConfig::DRAWING)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=mmap)
endif()
