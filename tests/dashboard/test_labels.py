from dashboard.labels import choose_text_positions


def test_adjacent_points_get_labels_on_opposite_sides():
    positions = choose_text_positions(
        [0, 0.5, 0.505, 1], [0, 0.5, 0.5, 1], ["a", "first", "second", "d"]
    )
    assert positions[1:3] == ["middle left", "middle right"]
