from annotations.evidence.measuring.placing import folders_of_tests, left_out, proposed_patterns

JAVA = "src/main/java/org/apache/bookkeeper"


def test_long_paths_get_short_names_that_stay_apart():
    folders = [f"server/{JAVA}/client", f"server/{JAVA}/bookie", f"stream/{JAVA}/client", f"stream/{JAVA}/storage"]
    proposal = proposed_patterns([[f"{folder}/A.java"] for folder in folders])
    assert proposal == {
        name: [f"/{folder}/"]
        for name, folder in zip(["server/client", "bookie", "stream/client", "storage"], folders, strict=True)
    }


def test_a_projects_own_test_folders_are_proposed_and_a_products_are_not():
    fixes = [
        ["t/t0001.sh", "numpy/testing/utils.py", "numpy/testing/tests/test_utils.py", "src/latest/a.py"],
        ["t/t0002.sh", "pkg/e2e/helper.go", "pkg/e2e/start_test.go", "testing/python/fixtures.py"],
    ]
    assert folders_of_tests(fixes, left_out("tests")) == {"/t/": 2, "/pkg/e2e/": 1}
    assert left_out("tests")("testing/python/fixtures.py")
