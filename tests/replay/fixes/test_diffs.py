from replay.fixes import DiffLine, diff_lines


def numbered(count, **changed):
    return "\n".join(changed.get(f"line{number}", str(number)) for number in range(1, count + 1))


def test_equal_texts_have_no_diff():
    assert diff_lines("a\nb", "a\nb") == []


def test_a_change_is_shown_with_context():
    lines = diff_lines(numbered(20), numbered(20, line10="x\ny"))
    assert [line.kind for line in lines] == [
        "gap",
        *["same"] * 3,
        "removed",
        "added",
        "added",
        *["same"] * 3,
        "gap",
    ]
    assert lines[4:8] == [("removed", "10"), ("added", "x"), ("added", "y"), ("same", "11")]


def test_distant_changes_in_a_long_text_are_both_found():
    lines = diff_lines(numbered(50_000), numbered(50_000, line5="x", line49000="y"))
    assert [line.text for line in lines if line.kind == "added"] == ["x", "y"]


def test_a_huge_diff_is_cut_and_says_so():
    lines = diff_lines(numbered(50_000), "other")
    assert (len(lines), lines[-1]) == (401, DiffLine("cut"))
