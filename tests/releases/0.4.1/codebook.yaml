format: 2
inclusion_question: Does it fix a bug?
exclusion_reasons:
- Not a bug fix
- Documentation, comments or style only
- Fixes only a test or CI
- Too little evidence to tell
dimensions:
- key: root_cause
  name: Root cause
  definition: What was wrong in the code. Judge by the patch, not by the title.
  kind: codes
  codes:
  - name: Type Problem
    definition: A type is converted, inferred or checked wrongly.
    codes:
    - name: Tensor Type Problem
      definition: The type at fault is that of a tensor's elements.
      example: A pass builds a float32 constant inside a float16 graph.
    - name: Node Type Problem
      definition: The type at fault is that of an operator in the graph, such as what it takes and returns.
      example: An operator is inferred to return one tensor, but returns a tuple.
    - name: Conventional Type Problem
      definition: The type at fault is that of an ordinary variable in the compiler's own code.
      example: A byte count is kept in a 32-bit integer and overflows.
  - name: Incorrect Code Logic
    definition: An algorithm is wrong, and mending it takes several statements. Prefer a narrower code where one fits.
    codes:
    - name: Incorrect Optimization Code Logic
      definition: The faulty algorithm is part of an optimization.
      example: Fusion joins two operators although a third reads the value between them.
    - name: Incorrect Non-optimization Code Logic
      definition: The faulty algorithm lies outside every optimization.
      example: The model reader visits nodes before their inputs.
  - name: Tensor Shape Problem
    definition: A shape or a memory layout is matched, inferred or transformed wrongly.
    example: Pooling reads the height from the wrong axis under NHWC.
  - name: API Misuse
    definition: The function called is sound, but the call is not.
    codes:
    - name: Wrong API
      definition: The call is there, and some part of it is wrong.
      codes:
      - name: Wrong API Receiver
        definition: The right method is called on the wrong object or module.
        example: The input node is asked for its users, where the output node was meant.
      - name: Wrong API Name
        definition: Another function should have been called.
        example: Truncating division is called where flooring division was meant.
      - name: Wrong API Args
        definition: The right function gets wrong, missing or swapped arguments.
        example: Strides are passed in the place of dilations.
    - name: Condition Missing/Redundancy
      definition: A call lacks the guard that it needs, or stands under one that it should not.
      example: The first element is taken without a check that the list has any.
    - name: API Missing/Redundancy
      definition: A call that is needed is absent, or a call is made that should not be.
      example: A device buffer is read with no synchronisation before it.
  - name: Incorrect Exception Handling
    definition: An error is not raised when it should be, is raised when it should not be, or misleads by its message.
    example: An unsupported mode runs on into a segmentation fault instead of being refused.
  - name: Misconfiguration
    definition: The fault is in the files that build, package or set up the compiler.
    example: CMake does not link a library that one back end needs.
  - name: Incompatibility
    definition: The code was right for one version or device, and is wrong for another.
    codes:
    - name: Internal
      definition: The compiler's own API changed, and a caller did not follow.
      example: A front end still imports a helper from where it used to be.
    - name: External
      definition: The clash is with a version of a third-party library or framework.
      example: A new LLVM release renames an intrinsic.
    - name: Resource
      definition: The clash is with a device, an operating system or another resource.
      example: A kernel asks for more threads than an older GPU has.
  - name: Incorrect Assignment
    definition: A variable is given the wrong value, or never given one.
    example: A flag is read before anything has set it.
  - name: Incorrect Numerical Computation
    definition: A calculation has the wrong operator, operand or constant, or can divide by zero.
    example: Padding is rounded down where it must be rounded up.
  - name: Typo
    definition: A slip of the keyboard. The author plainly meant something else.
    example: An attribute is looked up as "strdies".
  - name: 'R&D_1 #% \ C++'
    codes:
    - name: Concurrency
      definition: Locks, threads or critical regions are handled wrongly.
      example: Two threads fill one cache with no lock.
  - name: Slips
  - name: Stale cache
- key: symptom
  name: Symptom
  definition: What a user saw. Take it from the report, the discussion or the test, and do not guess.
  kind: codes
  codes:
  - name: Crash
    definition: The compiler stops when it should not, with or without a message.
    example: A failed assertion, an uncaught exception, a segmentation fault.
  - name: Wrong Code
    definition: Nothing stops, but the result or the intermediate code is wrong.
    example: The compiled model's output differs from the framework's.
  - name: Bad Performance
    definition: It ends with the right result, in far more time or memory than it should.
    example: Compile time grows with the square of the graph's size.
  - name: Hang
    definition: It never ends.
    example: Two rewrites undo each other for ever.
  - name: Build Failure
    definition: The compiler itself cannot be built or installed.
    example: Linking fails with an undefined symbol.
  - name: Unreported
    definition: The evidence does not say what went wrong for a user.
- key: stage
  name: Stage
  definition: Where in the compiler the faulty code lies. Build files and the runtime belong to no stage.
  kind: codes
  none: No stage
  codes:
  - name: Model Loading
    definition: Reading a framework's model into the compiler's graph.
    example: The converter for an ONNX operator.
  - name: High-Level IR Transformation
    definition: Work on the graph that does not depend on the hardware.
    example: Constant folding, operator fusion, type inference.
  - name: Low-Level IR Transformation
    definition: Work for particular hardware, down to and including code generation.
    example: Loop tiling, memory planning, emitting CUDA.
- key: framework
  name: Framework
  definition: Whose model format was being loaded. Leave it blank where the faulty code serves them all.
  kind: codes
  optional: true
  only_under:
  - stage
  - Model Loading
  codes:
  - name: PyTorch
    definition: TorchScript or another PyTorch model.
  - name: ONNX
    definition: An ONNX file, whichever framework wrote it.
  - name: TensorFlow
    definition: A TensorFlow graph or saved model.
  - name: TFLite
    definition: A TensorFlow Lite file.
  - name: Keras
    definition: A Keras model, on any back end.
  - name: MXNet
    definition: An MXNet symbol or Gluon block.
  - name: CoreML
    definition: A Core ML model.
  - name: Caffe2
    definition: A Caffe2 network.
- key: component
  name: Component
  kind: codes
  measure: component
  without:
  - tests
  - docs
  several: true
  codes:
  - name: Front ends
    paths:
    - /python/tvm/relay/frontend/
    - /nnvm/python/nnvm/frontend/
    - /lib/Importer/
    - /lib/Exporter/
    - /lib/Onnxifi/
    - /include/glow/Importer/
    - /include/glow/Exporter/
    - /torch_glow/
    - /src/ngraph/frontend/
    - /ngraph_onnx/
    - /ngraph_bridge/
    - /python/tvm/relax/frontend/
  - name: Graph IR
    paths:
    - /src/relay/
    - /python/tvm/relay/
    - /include/tvm/relay/
    - /src/ir/
    - /python/tvm/ir/
    - /include/tvm/ir/
    - /src/parser/
    - /src/printer/
    - /nnvm/
    - /lib/Graph/
    - /include/glow/Graph/
    - /lib/Base/
    - /include/glow/Base/
    - /src/ngraph/
    - /src/relax/
    - /python/tvm/relax/
    - /include/tvm/relax/
  - name: Graph passes
    paths:
    - /src/relay/pass/
    - /src/relay/transforms/
    - /src/relay/analysis/
    - /python/tvm/relay/transform*
    - /python/tvm/relay/analysis*
    - /lib/Optimizer/
    - /include/glow/Optimizer/
    - /lib/Partitioner/
    - /include/glow/Partitioner/
    - /src/ngraph/pass/
    - /src/ngraph/pattern/
    - /src/relax/transform/
    - /src/relax/analysis/
    - /python/tvm/relax/transform/
    - /python/tvm/relax/analysis/
  - name: Quantization
    paths:
    - /src/relay/qnn/
    - /src/relay/quantize/
    - /src/relay/pass/quantize/
    - /python/tvm/relay/qnn/
    - /python/tvm/relay/quantize/
    - /lib/Quantization/
    - /include/glow/Quantization/
  - name: Operators
    paths:
    - /src/relay/op/
    - /python/tvm/relay/op/
    - /include/tvm/relay/attrs/
    - /topi/
    - /src/topi/
    - /python/tvm/topi/
    - /include/tvm/topi/
    - /tools/ClassGen/
    - /src/ngraph/op/
    - /src/ngraph/opsets/
    - /src/ngraph/builder/
    - /src/relax/op/
    - /python/tvm/relax/op/
    - /include/tvm/relax/attrs/
  - name: Low-level IR and passes
    paths:
    - /src/tir/
    - /src/te/
    - /src/arith*/
    - /src/pass/
    - /src/schedule/
    - /src/op/
    - /src/lang/
    - /src/driver/
    - /python/tvm/tir/
    - /python/tvm/te/
    - /python/tvm/arith*
    - /python/tvm/hybrid/
    - /include/tvm/tir/
    - /include/tvm/te/
    - /include/tvm/arith*
    - /lib/IR/
    - /include/glow/IR/
    - /lib/Optimizer/IROptimizer/
    - /src/contrib/mlir/
    - /src/tirx/
    - /python/tvm/tirx/
    - /include/tvm/tirx/
    - /src/s_tir/
    - /python/tvm/s_tir/
    - /include/tvm/s_tir/
  - name: Back ends
    paths:
    - /src/target/
    - /src/codegen/
    - /src/relay/backend/
    - /python/tvm/target*
    - /python/tvm/relay/backend/
    - /include/tvm/target/
    - /vta/
    - /lib/Backend*/
    - /include/glow/Backend*/
    - /lib/LLVMIRCodeGen/
    - /lib/CodeGen/
    - /include/glow/LLVMIRCodeGen/
    - /src/ngraph/runtime/*/
    - /src/ngraph/codegen/
    - /src/relax/backend/
    - /python/tvm/relax/backend/
    - /src/backend/
    - /python/tvm/backend/
    - /src/contrib/ethosu/
  - name: Runtime
    paths:
    - /src/runtime/
    - /include/tvm/runtime/
    - /python/tvm/runtime/
    - /python/tvm/rpc/
    - /python/tvm/micro/
    - /lib/Runtime/
    - /lib/Execution*/
    - /include/glow/Runtime/
    - /include/glow/Execution*/
    - /src/ngraph/runtime/
  - name: Auto-tuning
    paths:
    - /python/tvm/autotvm/
    - /src/autotvm/
    - /python/tvm/auto_scheduler/
    - /src/auto_scheduler/
    - /include/tvm/auto_scheduler/
    - meta_schedule/
    - dlight/
  - name: Bindings and support
    paths:
    - /python/tvm/_ffi/
    - /python/tvm/contrib/
    - /python/tvm/driver/
    - /src/api/
    - /src/node/
    - /include/tvm/node/
    - /src/support/
    - /src/common/
    - /rust/
    - /jvm/
    - /golang/
    - /web/
    - /lib/Support/
    - /include/glow/Support/
    - /tools/loader/
    - /python/ngraph/
    - /python/pyngraph/
    - /src/tools/
    - /src/script/
    - /python/tvm/script/
    - /include/tvm/script/
    - /ffi/
    - /python/tvm/ffi/
    - /python/tvm/testing/
    - /apps/
  - name: Build and CI
    paths:
    - ci
    - /CMakeLists.txt
    - /cmake/
    - /Makefile
    - /docker/
    - /conda/
    - /python/setup.py
    - /setup.py
- key: has_test
  name: Has a test
  kind: codes
  measure: has_test
  codes:
  - name: 'Yes'
    paths:
    - tests
  - name: 'No'
- key: files_changed
  name: Files changed
  kind: number
  measure: files
- key: lines_changed
  name: Lines changed
  kind: number
  measure: lines
- key: code_lines_changed
  name: Lines of code changed
  kind: number
  measure: lines
  without:
  - tests
  - docs
- key: days_to_land
  name: Days from opening to landing
  kind: number
  measure: days_to_land
- key: hunks
  name: Hunks
  kind: number
  measure: hunks
- key: summary
  name: Summary
  kind: text
  optional: true
- key: hours
  name: Hours
  kind: number
  optional: true
