# How to read the authors' workbook. `mapping` has the fields of annotations.spreadsheets.imports.mapping.Mapping.
credit: >-
  Labelled by Shen, Ma, Chen, Tian, Cheung and Chen, "A Comprehensive Study of Deep Learning Compiler Bugs",
  ESEC/FSE 2021 (ShenQingchao/DLCstudy, Apache-2.0).
bugs: 603
items: 586
# An empty cell there says that no code applies. It matters when a model's labels are measured.
blank_is_none: [stage]
mapping:
  sheets: [ALL]
  # Where a row's number and link disagree, its title and date are those of the number.
  item: pr_id
  repository: link
  mismatch: text
  project: project
  title: title
  landed_at: date
  paths: files
  repeats: bugs
  labels:
    - {dimension: symptom, column: symptoms}
    - {dimension: stage, column: stages}
    - {dimension: root_cause, column: root causes}
    - {dimension: root_cause, column: sub_causes}
    - {dimension: framework, column: front framework}
