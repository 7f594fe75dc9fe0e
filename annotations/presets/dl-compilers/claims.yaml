# The twelve findings of Shen et al. (ESEC/FSE 2021), in BugStudy's words. Shares with `of` are the paper's, and stand
# beside the verdict. The bounds for "rare" and "about a fifth" are BugStudy's reading of those words.
format: 2
claims:
  - text: Type problems are the commonest root cause, and most often concern tensors.
    checks:
      - {kind: rank, dimension: root_cause, code: Type Problem, is: 1}
      - {kind: rank, dimension: root_cause, code: Tensor Type Problem, is: 1}
      - {kind: share, dimension: root_cause, code: Type Problem, is: 19.23, of: 603,
         by_project: {TVM: 18.55% of 318, Glow: 21.38% of 145, nGraph: 18.57% of 140}}
  - text: Incorrect code logic comes second, and lies more often inside an optimization than outside.
    checks:
      - {kind: rank, dimension: root_cause, code: Incorrect Code Logic, is: 2, untrue_of: nGraph}
      - kind: more
        dimension: root_cause
        code: Incorrect Optimization Code Logic
        than: Incorrect Non-optimization Code Logic
        untrue_of: [Glow, nGraph]
      - {kind: share, dimension: root_cause, code: Incorrect Code Logic, is: 16.92, of: 603,
         by_project: {TVM: 16.35% of 318, Glow: 20.69% of 145, nGraph: 14.29% of 140}}
  - text: Tensor shape problems come third.
    checks:
      - {kind: rank, dimension: root_cause, code: Tensor Shape Problem, is: 3, untrue_of: [Glow, nGraph]}
      - {kind: share, dimension: root_cause, code: Tensor Shape Problem, is: 13.27, of: 603,
         by_project: {TVM: 15.09% of 318, Glow: 7.59% of 145, nGraph: 15.00% of 140}}
  - text: >-
      Most API misuse is a wrong call, and most incompatibility is external. (The paper contrasts this with traditional
      software, which these data cannot check.)
    checks:
      - {kind: share, dimension: root_cause, code: Wrong API, among: {root_cause: API Misuse}, at_least: 50}
      - {kind: share, dimension: root_cause, code: External, among: {root_cause: Incompatibility}, at_least: 50}
      - {kind: share, dimension: root_cause, code: Wrong API, among: {root_cause: API Misuse}, is: 64.41, of: 59,
         by_project: {TVM: 65.52% of 29, Glow: 66.67% of 12, nGraph: 61.11% of 18}}
      - {kind: share, dimension: root_cause, code: External, among: {root_cause: Incompatibility}, is: 73.17, of: 41,
         by_project: {TVM: 73.08% of 26, Glow: 66.67% of 9, nGraph: 83.33% of 6}}
  - text: A crash is the commonest symptom.
    checks:
      - {kind: rank, dimension: symptom, code: Crash, is: 1}
      - {kind: share, dimension: symptom, code: Crash, is: 59.37, of: 603,
         by_project: {TVM: 65.09% of 318, Glow: 58.62% of 145, nGraph: 47.14% of 140}}
  - text: Wrong code is the second commonest symptom.
    checks:
      - {kind: rank, dimension: symptom, code: Wrong Code, is: 2}
      - {kind: share, dimension: symptom, code: Wrong Code, is: 25.04, of: 603,
         by_project: {TVM: 23.90% of 318, Glow: 24.14% of 145, nGraph: 28.57% of 140}}
  - text: Hangs and bad performance are rare, while build failures are not.
    checks:
      - {kind: share, dimension: symptom, code: Hang, at_most: 5}
      - {kind: share, dimension: symptom, code: Bad Performance, at_most: 5}
      - {kind: share, dimension: symptom, code: Build Failure, at_least: 5, untrue_of: TVM}
      - {kind: share, dimension: symptom, code: Hang, is: 0.83, of: 603,
         by_project: {TVM: 1.26% of 318, Glow: 0.69% of 145, nGraph: 0.00% of 140}}
      - {kind: share, dimension: symptom, code: Bad Performance, is: 1.82, of: 603,
         by_project: {TVM: 1.89% of 318, Glow: 1.38% of 145, nGraph: 2.14% of 140}}
      - {kind: share, dimension: symptom, code: Build Failure, is: 8.29, of: 603,
         by_project: {TVM: 4.09% of 318, Glow: 9.66% of 145, nGraph: 16.43% of 140}}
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
      - {kind: more, dimension: stage, code: Low-Level IR Transformation, than: Model Loading}
      - {kind: share, dimension: stage, code: High-Level IR Transformation, is: 44.92, of: 541,
         by_project: {TVM: 38.05% of 297, Glow: 35.16% of 128, nGraph: 73.28% of 116}}
      - {kind: share, dimension: stage, code: Low-Level IR Transformation, is: 33.64, of: 541,
         by_project: {TVM: 36.36% of 297, Glow: 37.50% of 128, nGraph: 22.41% of 116}}
  - text: Model loading still accounts for about a fifth of the bugs that have a stage.
    checks:
      - {kind: share, dimension: stage, code: Model Loading, at_least: 15, untrue_of: nGraph}
      - {kind: share, dimension: stage, code: Model Loading, at_most: 28}
      - {kind: share, dimension: stage, code: Model Loading, is: 21.44, of: 541,
         by_project: {TVM: 25.59% of 297, Glow: 27.34% of 128, nGraph: 4.31% of 116}}
  - text: The compilers put root causes in a similar order, and symptoms in the same order.
    checks:
      - {kind: correlation, dimension: root_cause, at_least: 0.74}
      - {kind: correlation, dimension: symptom, at_least: 1.00}
