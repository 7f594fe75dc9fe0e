# The figures printed by Shen et al. (ESEC/FSE 2021). `reproduce` sets them beside the computed ones, and nothing else
# reads them. Each entry gives the place in the paper, BugStudy's table, and for each column the figures of its rows.
format: 1
figures:
  - place: Table 1
    table: collection
    rows: [TVM, Glow, nGraph]
    columns:
      from: ["2019-07-30", "2019-07-12", "2019-04-25"]
      to: ["2020-11-08", "2020-10-21", "2020-07-25"]
      pull requests: [845, 271, 245]
      bugs: [318, 145, 140]
  - place: Figure 2
    table: root_cause
    rows: [Type Problem, Incorrect Code Logic, Tensor Shape Problem, API Misuse, Incorrect Exception Handling,
      Misconfiguration, Incompatibility, Incorrect Assignment, Incorrect Numerical Computation, Others, Typo,
      Concurrency]
    columns:
      TVM: [59, 52, 48, 29, 25, 12, 26, 21, 16, 9, 13, 8]
      Glow: [31, 30, 11, 12, 27, 9, 9, 5, 2, 5, 0, 4]
      nGraph: [26, 20, 21, 18, 6, 21, 6, 10, 5, 3, 3, 1]
  - place: Table 2
    table: root_cause.type-problem
    rows: [Tensor Type Problem, Conventional Type Problem, Node Type Problem]
    columns:
      TVM: [31, 16, 12]
      Glow: [20, 8, 3]
      nGraph: [11, 10, 5]
  - place: Table 3
    table: root_cause.api-misuse
    rows: [API Missing/Redundancy, Condition Missing/Redundancy, Wrong API Receiver, Wrong API Name, Wrong API Args]
    columns:
      TVM: [1, 9, 3, 9, 7]
      Glow: [2, 2, 2, 4, 2]
      nGraph: [2, 5, 1, 5, 5]
  - place: Table 4
    table: root_cause.incompatibility
    rows: [Internal, External, Resource]
    columns:
      TVM: [3, 19, 4]
      Glow: [2, 6, 1]
      nGraph: [1, 5, 0]
  - place: Section 4.1
    table: root_cause.incorrect-code-logic
    rows: [Incorrect Optimization Code Logic, Incorrect Non-optimization Code Logic]
    columns:
      Total: [55, 47]
  - place: Table 5
    table: symptom
    rows: [Crash, Wrong Code, Bad Performance, Hang, Build Failure, Unreported]
    columns:
      TVM: [207, 76, 6, 4, 13, 12]
      Glow: [85, 35, 2, 1, 14, 8]
      nGraph: [66, 40, 3, 0, 23, 8]
  - place: Table 6
    table: root_cause-by-symptom
    rows: [Type Problem, Incorrect Code Logic, Tensor Shape Problem, API Misuse, Incorrect Exception Handling,
      Misconfiguration, Incompatibility, Incorrect Assignment, Incorrect Numerical Computation, Others, Typo,
      Concurrency]
    columns:
      Crash: [75, 41, 54, 38, 51, 1, 29, 23, 11, 13, 13, 9]
      Wrong Code: [29, 43, 24, 19, 6, 0, 5, 8, 11, 2, 1, 3]
      Bad Performance: [1, 8, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
      Build Failure: [3, 0, 0, 0, 0, 40, 5, 0, 0, 2, 0, 0]
      Hang: [1, 3, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0]
      Unreported: [7, 7, 1, 1, 0, 1, 2, 5, 1, 0, 2, 1]
  - place: Figure 6
    table: stage-percent
    rows: [Model Loading, High-Level IR Transformation, Low-Level IR Transformation]
    columns:
      TVM: [25.59, 38.05, 36.36]
      Glow: [27.34, 35.16, 37.5]
      nGraph: [4.31, 73.28, 22.41]
      Total: [21.44, 44.92, 33.64]
  - place: Section 4.4
    table: framework-percent
    rows: [ONNX, PyTorch, TensorFlow, Keras, TFLite, MXNet, CoreML, Caffe2]
    columns:
      Total: [29.63, 31.48, 21.3, 4.63, 4.63, 3.7, 2.78, 1.85]
  - place: Figure 7
    table: root_cause-spearman
    rows: [TVM, Glow, nGraph]
    columns:
      TVM: [1, 0.8, 0.74]
      Glow: [0.8, 1, 0.76]
      nGraph: [0.74, 0.76, 1]
  - place: Figure 7
    table: symptom-spearman
    rows: [TVM, Glow, nGraph]
    columns:
      TVM: [1, 1, 1]
      Glow: [1, 1, 1]
      nGraph: [1, 1, 1]
