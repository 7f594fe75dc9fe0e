-- Every code, with the one that it counts under after merges.
WITH RECURSIVE
  resolved (id, target_id) AS (
    SELECT id, id FROM annotations_code WHERE merged_into_id IS NULL
    UNION ALL
    SELECT code.id, resolved.target_id FROM annotations_code code JOIN resolved ON resolved.id = code.merged_into_id
  ),
  tree (id, name, top_name, path) AS (
    SELECT id, name, name, CAST(name AS TEXT) FROM annotations_code WHERE parent_id IS NULL AND merged_into_id IS NULL
    UNION ALL
    SELECT code.id, code.name, tree.top_name, tree.path || ' > ' || code.name
    FROM tree
    JOIN resolved parent ON parent.target_id = tree.id
    JOIN annotations_code code ON code.parent_id = parent.id AND code.merged_into_id IS NULL
  )
SELECT
  study.slug AS study,
  dimension.key AS dimension,
  code.id AS code_id,
  code.name AS name,
  code.state AS state,
  code.definition AS definition,
  tree.top_name AS top_code,
  tree.name AS code,
  tree.path AS path
FROM annotations_code code
JOIN resolved ON resolved.id = code.id
JOIN tree ON tree.id = resolved.target_id
JOIN annotations_dimension dimension ON dimension.id = code.dimension_id
JOIN annotations_study study ON study.id = dimension.study_id AND study.hidden_at IS NULL
WHERE code.state <> 'removed'
