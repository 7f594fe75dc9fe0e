-- Language models' labels under today's codebook, outside open rounds. An item with no bug or no answer has one row.
WITH RECURSIVE counted_as (id, target_id) AS (
  SELECT id, id FROM annotations_code WHERE merged_into_id IS NULL
  UNION ALL
  SELECT code.id, counted_as.target_id FROM annotations_code code JOIN counted_as ON counted_as.id = code.merged_into_id
)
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
  (
    -- Codes that were merged add up, unless a bug can have both.
    SELECT CASE WHEN dimension.allows_many THEN MAX(given.value) WHEN SUM(given.value) > 1 THEN 1 ELSE SUM(given.value) END
    FROM annotations_probability given
    LEFT JOIN counted_as theirs ON theirs.id = given.code_id
    WHERE given.prediction_id = prediction.id AND given.position = bug.position AND given.dimension_id = dimension.id
      AND NOT given.only_ranks AND COALESCE(theirs.target_id, 0) = COALESCE(ours.target_id, 0)
  ) AS confidence,
  of_verdict.value AS inclusion_confidence,
  NULLIF(prediction.reason, '') AS reason,
  NULLIF(prediction.problem, '') AS problem
FROM annotations_prediction prediction
JOIN annotations_modelrun run ON run.id = prediction.run_id
JOIN annotations_study study ON study.id = run.study_id AND study.hidden_at IS NULL
JOIN annotations_candidate candidate ON candidate.id = prediction.candidate_id AND candidate.is_selected
LEFT JOIN annotations_verdict verdict ON verdict.id = prediction.verdict_id
LEFT JOIN annotations_exclusionreason exclusion ON exclusion.id = verdict.exclusion_id
LEFT JOIN annotations_bug bug ON bug.verdict_id = verdict.id
LEFT JOIN annotations_label label ON label.bug_id = bug.id
LEFT JOIN annotations_dimension dimension ON dimension.id = label.dimension_id
LEFT JOIN bugstudy_codes code ON code.code_id = label.code_id
LEFT JOIN counted_as ours ON ours.id = label.code_id
LEFT JOIN annotations_probability of_verdict ON of_verdict.prediction_id = prediction.id AND of_verdict.dimension_id IS NULL
WHERE NOT EXISTS (
  SELECT 1 FROM annotations_assignment assignment
  JOIN annotations_round held_in ON held_in.id = assignment.round_id AND held_in.state = 'open'
  WHERE assignment.candidate_id = candidate.id
)
