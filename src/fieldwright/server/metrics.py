"""What Prometheus is told. Runs and queues are counted in the store, so they include those of every worker."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from fieldwright.engine.host import open_store
from fieldwright.service.service import Service

_OF_PIPELINE = ["pipeline", "environment"]


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service, self.registry = service, CollectorRegistry()
        about = "Requests to webhooks that this server has answered."
        self.webhooks = Counter("fieldwright_webhook_requests", about, ["path", "code"], registry=self.registry)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        service, entries = self._service, self._service.catalog.entries()
        yield GaugeMetricFamily("fieldwright_workers", "Workers, with the server.", len(service.watch.members))
        broken = GaugeMetricFamily("fieldwright_file_mistakes", "Mistakes in a pipeline file.", labels=["file"])
        for entry in entries:
            broken.add_metric([entry.file], len(entry.findings))
        queued = GaugeMetricFamily("fieldwright_queue", "Runs and jobs that have not ended.", labels=["queue", "state"])
        for (queue, waiting), count in service.queues.depths().items():
            queued.add_metric([queue, "waiting" if waiting else "running"], count)
        yield from (broken, queued, *self._of_pipelines())

    def _of_pipelines(self) -> Iterator[Metric]:
        by_status = [*_OF_PIPELINE, "status"]
        runs = GaugeMetricFamily("fieldwright_runs", "Runs in the history.", labels=by_status)
        last = GaugeMetricFamily("fieldwright_last_run_timestamp_seconds", "When the last one ended.", labels=by_status)
        aside = GaugeMetricFamily(
            "fieldwright_records_set_aside", "Records that wait for a retry.", labels=_OF_PIPELINE
        )
        records = GaugeMetricFamily(
            "fieldwright_last_run_records", "The counts of the latest run.", labels=[*_OF_PIPELINE, "outcome"]
        )
        served = {entry.served.scope: entry.served for entry in self._service.catalog.entries() if entry.served}
        for definition in served.values():
            labels = [definition.name, definition.environment]
            with closing(open_store(definition, create=False)) as store:
                aside.add_metric(labels, store.failures.count_open())
                for status, count, ended in store.runs.tally():
                    runs.add_metric([*labels, status], count)
                    if ended:
                        last.add_metric([*labels, status], datetime.fromisoformat(ended).timestamp())
                for past in store.runs.latest(1):
                    for outcome, count in past.report.get("counts", {}).items():
                        records.add_metric([*labels, outcome], count)
        yield from (runs, last, aside, records)
