# The twelve findings of Shen et al. (ESEC/FSE 2021), in BugStudy's words, with the figures that the paper prints.
format: 1
claims:
  - text: Type problems are the commonest root cause, and most often concern tensors.
    checks:
      - {kind: rank, dimension: root_cause, code: Type Problem, is: 1}
      - {kind: share, dimension: root_cause, code: Type Problem, is: 19.23, of: 603}
      - {kind: rank, dimension: root_cause, code: Tensor Type Problem, is: 1}
  - text: Incorrect code logic comes second, and lies more often inside an optimization than outside.
    checks:
      - {kind: rank, dimension: root_cause, code: Incorrect Code Logic, is: 2}
      - {kind: share, dimension: root_cause, code: Incorrect Code Logic, is: 16.92, of: 603}
      - kind: more
        dimension: root_cause
        code: Incorrect Optimization Code Logic
        than: Incorrect Non-optimization Code Logic
  - text: Tensor shape problems come third.
    checks:
      - {kind: rank, dimension: root_cause, code: Tensor Shape Problem, is: 3}
      - {kind: share, dimension: root_cause, code: Tensor Shape Problem, is: 13.27, of: 603}
  - text: >-
      Most API misuse is a wrong call, and most incompatibility is external. (The paper contrasts this with traditional
      software, which these data cannot check.)
    checks:
      - {kind: rank, dimension: root_cause, code: Wrong API, is: 1}
      - {kind: share, dimension: root_cause, code: Wrong API, among: {root_cause: API Misuse}, is: 64.41, of: 59}
      - {kind: rank, dimension: root_cause, code: External, is: 1}
      - {kind: share, dimension: root_cause, code: External, among: {root_cause: Incompatibility}, is: 73.17, of: 41}
  - text: A crash is the commonest symptom.
    checks:
      - {kind: rank, dimension: symptom, code: Crash, is: 1}
      - {kind: share, dimension: symptom, code: Crash, is: 59.37, of: 603}
  - text: Wrong code is the second commonest symptom.
    checks:
      - {kind: rank, dimension: symptom, code: Wrong Code, is: 2}
      - {kind: share, dimension: symptom, code: Wrong Code, is: 25.04, of: 603}
  - text: Hangs and bad performance are rare, while build failures are not.
    checks:
      - {kind: share, dimension: symptom, code: Hang, is: 0.83, of: 603}
      - {kind: share, dimension: symptom, code: Bad Performance, is: 1.82, of: 603}
      - {kind: share, dimension: symptom, code: Build Failure, is: 8.29, of: 603}
  - text: >-
      Type problems and optimization logic each lead to all symptoms other than a failed build. Failed builds mostly
      stem from misconfiguration and incompatibility.
    checks:
      - {kind: occurs, dimension: root_cause, code: Type Problem, with: symptom, except: Build Failure}
      - {kind: occurs, dimension: root_cause, code: Incorrect Optimization Code Logic, with: symptom, except: Build Failure}
      - kind: share
        dimension: root_cause
        code: [Misconfiguration, Incompatibility]
        among: {symptom: Build Failure}
        at_least: 50
  - text: Any root cause can lead to a crash, and any but misconfiguration and typos to wrong code.
    checks:
      - {kind: occurs, dimension: symptom, code: Crash, with: root_cause}
      - {kind: occurs, dimension: symptom, code: Wrong Code, with: root_cause, except: [Misconfiguration, Typo]}
  - text: Each of the two transformation stages has more bugs than model loading.
    checks:
      - {kind: more, dimension: stage, code: High-Level IR Transformation, than: Model Loading}
      - {kind: share, dimension: stage, code: High-Level IR Transformation, is: 44.92, of: 541}
      - {kind: more, dimension: stage, code: Low-Level IR Transformation, than: Model Loading}
      - {kind: share, dimension: stage, code: Low-Level IR Transformation, is: 33.64, of: 541}
  - text: Model loading still accounts for about a fifth of the bugs that have a stage.
    checks:
      - {kind: share, dimension: stage, code: Model Loading, is: 21.44, of: 541}
  - text: The compilers put root causes in a similar order, and symptoms in the same order.
    checks:
      - {kind: correlation, dimension: root_cause, at_least: 0.74}
      - {kind: correlation, dimension: symptom, at_least: 1.00}
