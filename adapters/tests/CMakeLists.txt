kernelgate_script_test(python_adapters python_adapters_test.py LABEL libraries)
kernelgate_script_test(install_advice install_advice_test.py)
kernelgate_script_test(upstream upstream_test.py)
kernelgate_script_test(tfjs_shaders tfjs_shaders_test.py LABEL libraries)
kernelgate_script_test(ggml_adapter ggml_test.py LABEL libraries PYTHON libraries)

# Seven is prime, so the sample favours no dtype, and no op has fewer cases.
set(sample 1/7)
kernelgate_script_test(gate.sample sample_test.py)
set_property(TEST gate.sample APPEND PROPERTY ENVIRONMENT KERNELGATE_SAMPLE=${sample})
set(slow_adapters "torch|onnxruntime|tensorflow|tfjs")
if(KERNELGATE_SANITIZE)
  set(slow_adapters .)
endif()

# A baseline holds for the kernels that it was written on: those for no GPU, and for AVX2.
set(no_gpu KERNELGATE_RENDERER=swiftshader
  VK_DRIVER_FILES=${KERNELGATE_ENVIRONMENTS}/ggml/share/vulkan/icd.d)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(avx2 ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2
    XLA_FLAGS=--xla_cpu_max_isa=AVX2 "NPY_DISABLE_CPU_FEATURES=X86_V4 AVX512_ICL AVX512_SPR")
endif()

# Each built-in adapter, gated on its baseline, and then one report of the libraries that ran whole.
set(reports ${PROJECT_BINARY_DIR}/gate)
file(GLOB baselines CONFIGURE_DEPENDS ../*/baseline*.json)
list(FILTER baselines EXCLUDE REGEX "cuda\\.json$") # Nothing may depend on a GPU.
foreach(baseline IN LISTS baselines)
  string(REGEX REPLACE ".*/([^/]+)/baseline(.*)\\.json" "\\1\\2" name ${baseline})
  string(REPLACE - : adapter ${name})
  if(KERNELGATE_BASELINE_${name})
    set(baseline ${KERNELGATE_BASELINE_${name}})
  endif()
  # A case of a later version cannot break the gate.
  file(READ ${baseline} text)
  string(JSON version GET "${text}" suite_version)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${baseline})
  set(label libraries)
  if(adapter MATCHES "^(reference|eigen)$")
    set(label script)
  endif()
  set(shard)
  if(KERNELGATE_SAMPLE AND adapter MATCHES ${slow_adapters})
    set(shard --shard ${sample})
  endif()
  # These compile most cases, or restart after many.
  if(KERNELGATE_SAMPLE AND adapter MATCHES "jax|xla|wasm")
    set(shard --shard 1/43)
  endif()
  # These compile a shader for most cases, and their baselines are SwiftShader's and lavapipe's.
  if(KERNELGATE_SAMPLE AND adapter MATCHES "^tfjs:web|vulkan")
    set(shard --shard 1/97)
  endif()
  if(KERNELGATE_SAMPLE AND adapter MATCHES vulkan)
    set(shard --shard 1/293)
  endif()
  add_test(NAME gate.${name} COMMAND kernelgate run --adapter ${adapter} --baseline ${baseline}
    --suite-version ${version} ${shard} --threads 2 --timeout 300 --startup-timeout 300
    --json ${reports}/${name}.json)
  set_property(TEST gate.${name} PROPERTY ENVIRONMENT ${no_gpu})
  if(adapter MATCHES "^(numpy|torch|jax)$")
    set_property(TEST gate.${name} APPEND PROPERTY ENVIRONMENT ${avx2})
  endif()
  # Those that compile every case take longest, and so start first.
  set(cost 100)
  if(adapter MATCHES "jax|xla")
    set(cost 1000)
  endif()
  # No TIMEOUT: a whole run of JAX takes most of an hour, and --timeout ends a case that hangs.
  set_tests_properties(gate.${name} PROPERTIES LABELS ${label} COST ${cost})
  if(label STREQUAL libraries AND NOT shard)
    set_tests_properties(gate.${name} PROPERTIES FIXTURES_SETUP gates)
    list(APPEND gate_reports ${reports}/${name}.json)
  endif()
endforeach()

add_test(NAME gate.report COMMAND kernelgate report ${gate_reports} --html ${reports}/report.html)
set_tests_properties(gate.report PROPERTIES LABELS libraries FIXTURES_REQUIRED gates)
