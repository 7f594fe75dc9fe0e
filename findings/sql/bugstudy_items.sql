-- Every candidate, with its current decision.
SELECT
  study.slug AS study,
  candidate.id AS candidate_id,
  project.name AS project,
  item.kind AS kind,
  repository.name AS repository,
  item.number AS number,
  NULLIF(item."commit", '') AS commit_hash,
  NULLIF(item.url, '') AS url,
  item.title AS title,
  item.created_at AS created_at,
  item.closed_at AS closed_at,
  item.landed_at AS landed_at,
  CASE
    WHEN NOT candidate.is_selected THEN 'not selected'
    WHEN verdict.id IS NULL THEN 'undecided'
    WHEN verdict.bug_count > 0 THEN 'included'
    WHEN verdict.duplicate_of_id IS NOT NULL THEN 'duplicate'
    ELSE 'excluded'
  END AS status,
  verdict.bug_count AS bug_count,
  exclusion.name AS exclusion,
  CASE WHEN verdict.id IS NOT NULL THEN decision.origin END AS decided_by
FROM annotations_candidate candidate
JOIN annotations_study study ON study.id = candidate.study_id AND study.hidden_at IS NULL
JOIN annotations_project project ON project.id = candidate.project_id
JOIN scrapers_item item ON item.id = candidate.item_id
LEFT JOIN scrapers_repository repository ON repository.id = item.repository_id
LEFT JOIN annotations_decision decision ON decision.id = candidate.decision_id AND candidate.is_selected
LEFT JOIN annotations_verdict verdict ON verdict.id = decision.verdict_id
LEFT JOIN annotations_exclusionreason exclusion ON exclusion.id = verdict.exclusion_id
