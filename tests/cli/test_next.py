"""`abductor next`."""

from tests.cli.helpers import PRINTER, answer, prose, run


def test_next_ranks_the_candidates_given():
    asked = "next", "asia", "-e", "dysp=yes", "-x", "lung,tub", "-c", "asia,xray"
    assert [one["variable"] for one in answer(*asked)["observations"]] == ["xray", "asia"]
    assert "hold 100% of the posterior mass" in run(*asked).stdout
    assert run(*asked, "--format", "csv").stdout.splitlines()[1].startswith("xray,")


def test_the_promise_on_the_printer():
    assert "OFFLINE__OFF 19.1% rank 2 at 31.3%" in prose("next", *PRINTER)
    after = answer("kmpe", *PRINTER, "-e", "PrtStatOff=OFFLINE__OFF")["explanations"][0]
    assert (after["assignment"]["PrtOn"], round(after["probability"], 3)) == ("No", 0.313)


def test_the_list_of_explanations_stays_short():
    text = run("next", *PRINTER, "-k", 500).stdout
    assert "also count 495 more explanations" in text
    assert len(text.splitlines()) < 50


def test_a_costs_file_outranks_the_costs_of_the_network(tmp_path):
    asked = "next", "engine", "-e", "Starting=hard", "--explain-targets"
    own = answer(*asked)["observations"]
    assert [o["bits_per_cost"] for o in own] == sorted(
        (o["bits"] / o["cost"] for o in own), reverse=True
    )
    (tmp_path / "costs.csv").write_text("variable,cost\nSpark,0.01\n")
    priced = *asked, "--costs", tmp_path / "costs.csv"
    assert [*answer(*priced)["observations"][0].values()][:3:2] == ["Spark", 0.01]
    assert run(*priced, "--format", "csv").stdout.startswith(
        "variable,bits,state,probability,favours,share,cost,bits_per_cost\nSpark,"
    )
    assert "cost" not in answer("next", *PRINTER)["observations"][0]


def test_candidates_that_are_left_unranked_are_named():
    asked = "next", "alarm", "-e", "HISTORY=TRUE", "-x", "LVFAILURE", "--memory-limit", "3K"
    found = answer(*asked)
    assert (found["complete"], found["stopped_by"]) == (False, "memory")
    assert "BP" in found["unranked"]
    assert len(found["unranked"]) + len(found["observations"]) == 35
    assert "of the 35 candidates unranked" in prose(*asked)


def test_of_many_outcomes_the_table_shows_the_likeliest(tmp_path):
    path = tmp_path / "die.uai"
    path.write_text("MARKOV 1 8 1 1 0 8 1 2 3 4 5 6 7 8")
    assert "3 11.1% rank 5 at 100% 3 more 16.7%" in prose("next", path)
    assert "3 more" not in prose("next", path, "--all")


def test_an_improbable_list_is_not_said_to_be_beyond_telling_apart(tmp_path):
    path = tmp_path / "coins.uai"
    scopes = " ".join(f"1 {coin}" for coin in range(60))
    path.write_text(f"MARKOV 60 {'2 ' * 60} 60 {scopes} {'2 1 1 ' * 60}")
    assert "so improbable that no candidate says much" in prose("next", path)
