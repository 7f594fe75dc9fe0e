name: Deep learning compiler bugs
description: >-
  Root causes, symptoms and stages of the bugs in TVM, Glow and nGraph, by the method of Shen, Ma, Chen, Tian, Cheung
  and Chen, "A Comprehensive Study of Deep Learning Compiler Bugs", ESEC/FSE 2021, doi 10.1145/3468264.3468591.
projects:
  - name: TVM
    since: 2019-07-30
    until: 2020-11-08
    repositories:
      - {name: apache/tvm, former_names: [apache/incubator-tvm, dmlc/tvm]}
  - name: Glow
    since: 2019-07-12
    until: 2020-10-21
    repositories:
      - {name: pytorch/glow}
  - name: nGraph
    since: 2019-04-25
    until: 2020-07-25
    repositories:
      - {name: NervanaSystems/ngraph}
      - {name: NervanaSystems/ngraph-onnx}
      - {name: NervanaSystems/ngraph-tf}
selection:
  kinds: [pull_request]
  state: landed
  date: landed
  keywords: [fix, defect, error, bug, issue, mistake, incorrect, fault, flaw]
  match: anywhere
