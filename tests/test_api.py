import asyncio

import pytest

from tooltrial import Study


def test_a_run_inside_the_users_flow_is_its_subflow(demo, prefect_server, monkeypatch):
    # Imported here, since Prefect reads its settings when it is imported.
    from prefect import flow, get_client
    from prefect.runtime import flow_run
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.delenv("PREFECT_API_URL")

    @flow
    def nightly():
        link = Study(demo.folder).baseline().link
        with get_client(sync_client=True) as client:
            child = client.read_flow_run(link.split("/")[-1])
            return str(client.read_task_run(child.parent_task_run_id).flow_run_id) == flow_run.id

    with temporary_settings({PREFECT_API_URL: prefect_server.url}):
        assert nightly()


def test_a_run_works_inside_an_event_loop_as_in_a_notebook(demo):
    async def cell():
        return demo.baseline(repeats=3, max_attempts=2)

    assert asyncio.run(cell()).attempts_spent == 2


@pytest.mark.slow
def test_another_agent_has_its_own_baseline_and_verdict(demo):
    with (demo.folder / "tooltrial.toml").open("a") as config:
        config.write("\n[agents.hasty]\nkind = 'simulated'\nmax_steps = 1\n")
    first = demo.compare("fix", "c-truncated")
    hasty = Study(demo.folder, agent="hasty")
    assert hasty.status().baseline is None
    second = hasty.replicate(first.id, max_attempts=12)
    assert (second.setting.agent, second.verdict, second.agrees) == ("hasty", "inconclusive", False)
    assert second.other_agents == {"default": f"confirmed, benefit {first.benefit}"}
