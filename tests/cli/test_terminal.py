import sys

from kg.cli.terminal import print_table


def test_a_table_too_wide_for_the_terminal_loses_no_cell(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    cells = [f"value-{number:02}" for number in range(40)]
    print_table([f"name{number}" for number in range(40)], [cells])
    shown = capsys.readouterr().out
    assert all(cell in shown for cell in cells)
