-- Language models' labels under today's codebook, outside open rounds. An item with no bug or no answer has one row.
SELECT
  study.slug AS study,
  run.model AS model,
  run.id AS run,
  run.is_current AS is_current,
  prediction.is_trial AS is_trial,
  prediction.candidate_id AS candidate_id,
  verdict.bug_count AS bug_count,
  exclusion.name AS exclusion,
  bug.position + 1 AS bug_number,
  dimension.key AS dimension,
  code.top_code AS top_code,
  code.code AS code,
  code.path AS path,
  NULLIF(label.value, '') AS value,
  label.id IS NOT NULL AND label.code_id IS NULL AND label.value = '' AS is_none,
  of_label.value AS confidence,
  of_verdict.value AS inclusion_confidence,
  NULLIF(prediction.reason, '') AS reason,
  NULLIF(prediction.problem, '') AS problem
FROM annotations_prediction prediction
JOIN annotations_modelrun run ON run.id = prediction.run_id
JOIN annotations_study study ON study.id = run.study_id
JOIN annotations_candidate candidate ON candidate.id = prediction.candidate_id AND candidate.is_selected
LEFT JOIN annotations_verdict verdict ON verdict.id = prediction.verdict_id
LEFT JOIN annotations_exclusionreason exclusion ON exclusion.id = verdict.exclusion_id
LEFT JOIN annotations_bug bug ON bug.verdict_id = verdict.id
LEFT JOIN annotations_label label ON label.bug_id = bug.id
LEFT JOIN annotations_dimension dimension ON dimension.id = label.dimension_id
LEFT JOIN bugstudy_codes code ON code.code_id = label.code_id
LEFT JOIN annotations_confidence of_label
  ON of_label.prediction_id = prediction.id AND of_label.position = bug.position AND of_label.dimension_id = dimension.id
LEFT JOIN annotations_confidence of_verdict ON of_verdict.prediction_id = prediction.id AND of_verdict.dimension_id IS NULL
WHERE NOT EXISTS (
  SELECT 1 FROM annotations_assignment assignment
  JOIN annotations_round held_in ON held_in.id = assignment.round_id AND held_in.state = 'open'
  WHERE assignment.candidate_id = candidate.id
)
