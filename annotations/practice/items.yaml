# Invented pull requests of two compilers that do not exist. A language model wrote them and their labels.
# `bugs` lists root cause, symptom, stage and framework; a null stage is "No stage". Comments alternate reviewer, author.
Toy Graph:
  - title: Fix float16 models failing after batch-norm folding
    body: "Compiling a float16 ResNet stops with `TypeError: add expects equal dtypes, got float16 and float32`."
    file: passes/fold_batch_norm.py
    patch: |2
       def fold(conv, norm):
      -    epsilon = constant(norm.epsilon, dtype="float32")
      +    epsilon = constant(norm.epsilon, dtype=norm.variance.dtype)
           scale = norm.gamma / sqrt(norm.variance + epsilon)
    comments: ["Does bfloat16 work too?", "Yes. The constant now follows the variance, whatever its type."]
    bugs: [[Tensor Type Problem, Crash, High-Level IR Transformation]]
  - title: "[ONNX] Fix pooling for channels-last inputs"
    body: With NHWC inputs the imported model runs, but its outputs differ from the reference runtime's.
    file: frontends/onnx/pooling.py
    patch: |2
       def convert_global_pool(node, data):
      -    height, width = data.shape[2], data.shape[3]
      +    height, width = data.shape[data.layout.index("H")], data.shape[data.layout.index("W")]
           return average_pool(data, window=(height, width))
    comments: ["So we averaged over the width and the channels?", "Yes, and nothing complained."]
    bugs: [[Tensor Shape Problem, Wrong Code, Model Loading, ONNX]]
  - title: Fix broken links in the tutorial
    body: Two links still point at the old folder.
    file: docs/tutorial.md
    patch: |2
      -See [the pass list](old/passes.md).
      +See [the pass list](reference/passes.md).
    comments: ["Thanks."]
    excluded: Documentation, comments or style only
  - title: Fix endless loop in the algebraic simplifier
    body: Compiling a graph with `(x * 2) * y` never finishes. Two rules keep undoing each other.
    file: passes/simplify.py
    patch: |2
       def simplify(graph):
      -    while apply_any(RULES, graph):
      -        pass
      +    seen = {graph.fingerprint()}
      +    while apply_any(RULES, graph):
      +        if graph.fingerprint() in seen:
      +            break
      +        seen.add(graph.fingerprint())
    comments: ["I left it running overnight to be sure. It really does not end."]
    bugs: [[Incorrect Optimization Code Logic, Hang, High-Level IR Transformation]]
  - title: "[PyTorch] Fix KeyError when importing a transposed convolution"
    body: "`KeyError: 'strdies'` on any model with `ConvTranspose2d`."
    file: frontends/pytorch/convolution.py
    patch: |2
       def convert_conv_transpose(node, data, weight):
      -    strides = node.attributes["strdies"]
      +    strides = node.attributes["strides"]
    comments: ["How did no test reach this line?", "There is one now."]
    bugs: [[Typo, Crash, Model Loading, PyTorch]]
  - title: Fix import error with the new TensorFlow release
    body: "The latest TensorFlow moved `GraphDef`, so loading any model raises `AttributeError`."
    file: frontends/tensorflow/reader.py
    patch: |2
       def read(path):
      -    graph = tf.GraphDef()
      +    graph = tf.compat.v1.GraphDef()
           graph.ParseFromString(path.read_bytes())
    comments: ["Does the old release still work?", "It has the new name as well."]
    bugs: [[External, Crash, Model Loading, TensorFlow]]
  - title: Add a default value for the softmax axis
    body: A convenience, so that `softmax(x)` works without naming the axis.
    file: operators/softmax.py
    patch: |2
      -def softmax(data, axis):
      +def softmax(data, axis=-1):
           return Call("softmax", data, axis=axis)
    comments: ["The keyword search found this one because *default* contains *fault*."]
    excluded: Not a bug fix
  - title: Fix fusion of a node that has a second reader
    body: When two operators read one `relu`, fusing it into the first leaves the second with stale values.
    file: passes/fuse.py
    patch: |2
       def grow(group, node):
      -    for producer in node.inputs:
      -        group.add(producer)
      +    for producer in node.inputs:
      +        if all(reader in group for reader in producer.readers):
      +            group.add(producer)
      +        else:
      +            group.mark_as_input(producer)
    comments: ["Accuracy on the detection model is back from 12% to 71%."]
    bugs: [[Incorrect Optimization Code Logic, Wrong Code, High-Level IR Transformation]]
  - title: Raise a clear error for unknown padding modes
    body: A Keras layer with causal padding fell through, and the compiler later died on a `None`.
    file: frontends/keras/padding.py
    patch: |2
           if mode == "same":
               return same_padding(layer)
      +    raise UnsupportedModel(f"padding mode {mode} is not supported")
    comments: ["Should we support it instead?", "Later. For now it must at least say what is wrong."]
    bugs: [[Incorrect Exception Handling, Crash, Model Loading, Keras]]
  - title: Fix the inferred type of split with one section
    body: "`split(x, 1)[0]` fails type inference: the operator is said to return a tensor, not a tuple of one."
    file: passes/infer_types.py
    patch: |2
       def infer_split(call, sections):
      -    return sections[0] if len(sections) == 1 else TupleType(sections)
      +    return TupleType(sections)
    comments: ["Right, callers always index the result."]
    bugs: [[Node Type Problem, Crash, High-Level IR Transformation]]
  - title: Fix two bugs in the ONNX importer
    body: "1. `Mod` gives the wrong sign for negative numbers.\n2. `Squeeze` aborts on a negative axis with a rank mismatch."
    file: frontends/onnx/operators.py
    patch: |2
       def convert_mod(node, left, right):
      -    return truncated_mod(left, right)
      +    return floor_mod(left, right)
       def convert_squeeze(node, data):
      -    shape = [size for axis, size in enumerate(data.shape) if axis not in node.axes]
      +    axes = [axis % data.rank for axis in node.axes]
      +    shape = [size for axis, size in enumerate(data.shape) if axis not in axes]
    comments: ["These are unrelated. Two pull requests next time, please."]
    bugs: [[Wrong API Name, Wrong Code, Model Loading, ONNX], [Tensor Shape Problem, Crash, Model Loading, ONNX]]
  - title: Fix crash in dead-code elimination on an empty function
    body: "`IndexError: list index out of range` for a function that only returns its argument."
    file: passes/dead_code.py
    patch: |2
       def eliminate(function):
      -    mark_live(function.body.last())
      +    if function.body:
      +        mark_live(function.body.last())
    comments: ["Looks right."]
    bugs: [[Condition Missing/Redundancy, Crash, High-Level IR Transformation]]
Toy Kernels:
  - title: Fix overflow in buffer sizes above 2 GiB
    body: Planning memory for a large embedding table ends in a segmentation fault.
    file: src/codegen/memory_plan.cc
    patch: |2
       for (const Buffer& buffer : buffers) {
      -  int bytes = buffer.elements * buffer.element_size;
      +  int64_t bytes = buffer.elements * buffer.element_size;
         offsets[buffer.id] = Reserve(bytes);
    comments: ["Is `elements` 64 bits already?", "Yes, only this local was not."]
    bugs: [[Conventional Type Problem, Crash, Low-Level IR Transformation]]
  - title: Fix link error when CUDA is enabled
    body: "`undefined reference to cublasCreate` at the last step of the build."
    file: CMakeLists.txt
    patch: |2
       if(USE_CUDA)
      -  target_link_libraries(kernels cudart)
      +  target_link_libraries(kernels cudart cublas)
       endif()
    comments: ["It builds for me now."]
    bugs: [[Misconfiguration, Build Failure, null]]
  - title: Fix the last tile being skipped
    body: If the loop's extent is no multiple of the tile size, the last rows of the output stay zero.
    file: src/schedule/tile.cc
    patch: |2
       Loop Tile(const Loop& loop, int64_t size) {
      -  int64_t tiles = loop.extent / size;
      +  int64_t tiles = (loop.extent + size - 1) / size;
    comments: ["Is the overhang guarded?", "The bounds check was always there. It just never fired."]
    bugs: [[Incorrect Numerical Computation, Wrong Code, Low-Level IR Transformation]]
  - title: Fix a race in the runtime's kernel cache
    body: With eight inference threads, the process aborts about once in a hundred runs.
    file: src/runtime/cache.cc
    patch: |2
       Kernel* Cache::Get(const std::string& name) {
      +  std::lock_guard<std::mutex> guard(mutex_);
         if (!kernels_.count(name)) kernels_[name] = Load(name);
    comments: ["The thread sanitizer is quiet with this."]
    bugs: [[Concurrency, Crash, null]]
  - title: Fix flaky tolerance in the matmul test
    body: The test fails now and then on random inputs. The kernel is fine.
    file: tests/test_matmul.py
    patch: |2
      -    assert_allclose(actual, expected, rtol=1e-8)
      +    assert_allclose(actual, expected, rtol=1e-5)
    comments: ["That was never reachable in float32."]
    excluded: Fixes only a test or CI
  - title: Fix uninitialized vector width
    body: I noticed this while reading the code.
    file: src/codegen/target.h
    patch: |2
       struct Target {
      -  int vector_width;
      +  int vector_width = 1;
    comments: ["Did it ever break anything?", "I do not know."]
    bugs: [[Incorrect Assignment, Unreported, Low-Level IR Transformation]]
  - title: Fix swapped arguments when lowering dilated convolution
    body: Results are wrong whenever the stride and the dilation differ.
    file: src/lower/conv.cc
    patch: |2
       Stmt LowerConv(const Conv& conv) {
      -  Window window = MakeWindow(conv.kernel, conv.dilation, conv.stride);
      +  Window window = MakeWindow(conv.kernel, conv.stride, conv.dilation);
    comments: ["Every test used 1 for both."]
    bugs: [[Wrong API Args, Wrong Code, Low-Level IR Transformation]]
  - title: Fix kernel launch error on older GPUs
    body: "Those cards allow 512 threads a block, so they stop with `invalid configuration argument`."
    file: src/codegen/cuda_launch.cc
    patch: |2
       LaunchShape Plan(const Device& device, int64_t work) {
      -  int threads = 1024;
      +  int threads = device.max_threads_per_block;
    comments: ["Newer cards are unaffected."]
    bugs: [[Resource, Crash, Low-Level IR Transformation]]
  - title: Fix slow loop-invariant hoisting
    body: A network with 4,000 layers takes 50 minutes to compile, nearly all of it here. Now it takes 20 seconds.
    file: src/schedule/hoist.cc
    patch: |2
       void Hoist(Function* function) {
      -  for (Stmt* statement : function->statements()) {
      -    Uses uses = FindUses(function);
      -    if (uses.IsInvariant(statement)) MoveOut(statement);
      -  }
      +  Uses uses = FindUses(function);
      +  for (Stmt* statement : function->statements()) {
      +    if (uses.IsInvariant(statement)) uses.Update(MoveOut(statement));
      +  }
    comments: ["The generated code is the same on all benchmarks."]
    bugs: [[Incorrect Optimization Code Logic, Bad Performance, Low-Level IR Transformation]]
  - title: Fix int8 accumulation in the dot-product kernel
    body: Sums wrap around, so quantized models predict nonsense.
    file: src/lower/dot.cc
    patch: |2
       Stmt LowerDot(const Tensor& left, const Tensor& right) {
      -  Tensor sum = Zeros(shape, left.dtype);
      +  Tensor sum = Zeros(shape, left.dtype == kInt8 ? kInt32 : left.dtype);
    comments: ["Top-1 accuracy matches the float model to half a point."]
    bugs: [[Tensor Type Problem, Wrong Code, Low-Level IR Transformation]]
  - title: Add a debug flag that prints the IR after each pass
    body: Useful when hunting for the pass that breaks a model.
    file: src/driver/pipeline.cc
    patch: |2
         pass->Run(module);
      +  if (options.print_after_each_pass) Print(module);
    comments: ["I have wanted this for a while."]
    excluded: Not a bug fix
  - title: Fix the ARM back end after the rename of Buffer::size
    body: Our own refactoring last week missed this caller, and the build fails when ARM is enabled.
    file: src/codegen/arm.cc
    patch: |2
       void EmitCopy(const Buffer& source) {
      -  EmitMemcpy(source.data(), source.size());
      +  EmitMemcpy(source.data(), source.size_in_bytes());
    comments: ["CI should build this back end too."]
    bugs: [[Internal, Build Failure, Low-Level IR Transformation]]
