"""Filling the page that each attempt has in the Prefect UI."""

from collections.abc import Sequence
from typing import Any

from tooltrial.evaluator.attempt import AttemptRequest
from tooltrial.experiments.running.collector import Collector, Ticket
from tooltrial.experiments.running.workers import Future, Workers
from tooltrial.flows.runs.board import Board
from tooltrial.model.attempt import Attempt
from tooltrial.reports.recap import attempt_lines


class AttemptPages:
    """Workers whose attempts, once ended, are written to the logs of their tasks."""

    def __init__(self, workers: Workers, collector: Collector, board: Board) -> None:
        self._workers, self._board = workers, board
        self._running: dict[Ticket, tuple[AttemptRequest, Any]] = {}
        collector.on_close = self._write

    def submit(self, title: str, request: AttemptRequest, ticket: Ticket) -> Future:
        future = self._workers.submit(title, request, ticket)
        self._running[ticket] = request, future
        return future

    def collect(self) -> None:
        self._workers.collect()

    def halt(self, running: Sequence[Future]) -> None:
        self._workers.halt(running)

    def check(self) -> None:
        self._workers.check()

    def _write(self, ticket: Ticket, attempt: Attempt | None) -> None:
        request, future = self._running.pop(ticket)
        if attempt:
            lines = attempt_lines(attempt, request.question, request.config.tool)
            self._board.log(lines, future.task_run_id)
