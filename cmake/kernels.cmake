# Compiles the kernels once for each instruction set, into `kernel_objects`. `sleef` is the suffix
# of SLEEF's functions for that set; further arguments are compiler flags.
function(add_kernels variant bytes sleef)
  add_library(loops_${variant} OBJECT src/kernels/loops.c src/kernels/operations.c
              src/kernels/alike.c src/kernels/indicators.c src/kernels/layers.c
              src/kernels/random.c src/kernels/sums.c)
  if(sleef)
    math(EXPR lanes "${bytes} / 8")
    target_compile_definitions(loops_${variant} PRIVATE NCE_SLEEF_WIDTH=d${lanes} NCE_SLEEF_SET=${sleef})
  endif()
  foreach(real float double)
    add_library(${real}_${variant} OBJECT src/kernels/products.c)
    target_compile_definitions(${real}_${variant} PRIVATE NCE_REAL=${real})
  endforeach()
  foreach(target loops_${variant} float_${variant} double_${variant})
    target_include_directories(${target} PRIVATE src)
    target_compile_definitions(${target} PRIVATE NCE_VARIANT=${variant} NCE_VECTOR_BYTES=${bytes})
    target_compile_options(${target} PRIVATE -ffp-contract=fast -fopenmp-simd -Wno-psabi ${ARGN})
    list(APPEND kernel_objects $<TARGET_OBJECTS:${target}>)
  endforeach()
  set(kernel_objects ${kernel_objects} PARENT_SCOPE)
endfunction()

add_kernels(plain 16 "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 32 avx2 -mavx2 -mfma)
  add_kernels(avx512 64 avx512f -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
              -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon 16 advsimd)
endif()
