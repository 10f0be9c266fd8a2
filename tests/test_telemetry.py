"""OpenTelemetry, received as a collector would, and Prometheus' metrics."""

import contextlib
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import grpc
import pytest
from agents import gateway
from farming import DEMO, farming, pool_of, table
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics_messages
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as metrics_stubs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace_messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as trace_stubs
from phones.listener import Listener, Response, http_listener
from rig import ROOT, TOKEN, connect, eventually, run, serving
from webdrivers import exchange

from touchline import NotFoundError, TouchlineError

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Collector:
    def __init__(self):
        self.spans, self.metrics = {}, set()

    def Export(self, request, _=None):  # noqa: N802 - the RPC's name
        for batch in getattr(request, "resource_spans", []):
            resource = {each.key: each.value.string_value for each in batch.resource.attributes}
            self.spans |= {it.span_id.hex(): (it, resource) for scope in batch.scope_spans for it in scope.spans}
        for batch in getattr(request, "resource_metrics", []):
            self.metrics |= {metric.name for scope in batch.scope_metrics for metric in scope.metrics}
        return trace_messages.ExportTraceServiceResponse()

    def post(self, request):
        kinds = {
            "/v1/traces": trace_messages.ExportTraceServiceRequest,
            "/v1/metrics": metrics_messages.ExportMetricsServiceRequest,
        }
        self.Export(kinds[request.target].FromString(request.body))
        return Response(type="application/x-protobuf")

    def ancestry(self, trace, name):
        """From the span that the client named, down to the first of that name, each with its replica."""
        found = [
            id
            for id, (it, _) in self.spans.copy().items()
            if it.trace_id.hex() == trace and re.fullmatch(name, it.name)
        ]
        chain, id = [], next(iter(found), None)
        while id in self.spans:
            span, resource = self.spans[id]
            chain, id = (
                [(span.name.split("/")[-1], resource.get("service.instance.id")), *chain],
                span.parent_span_id.hex(),
            )
        return [id, *chain]


@pytest.fixture
def collector():
    taker = Collector()
    with contextlib.closing(http_listener(taker.post)) as listener:
        taker.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": listener.url, "OTEL_BSP_SCHEDULE_DELAY": "100"}
        yield taker


SUITE = """
from pathlib import Path
from opentelemetry.sdk.trace import TracerProvider

def test_it(web):
    web.goto("data:text/html,<input type=password><button>Go</button>")
    with TracerProvider().get_tracer("suite").start_as_current_span("checkout") as span:
        web.locator("input").fill("hunter2")
        web.get_by_role("button").click()
    context = span.get_span_context()
    Path("span").write_text(f"{context.trace_id:032x} {context.span_id:016x}")
"""


def test_one_trace_goes_from_a_pytest_call_through_a_replica_to_the_driver(collector, replicas, tmp_path):
    entry, owner = replicas.add("--max-sessions", "0", **collector.env), replicas.add(**collector.env)
    (tmp_path / "test_it.py").write_text(SUITE)
    run([sys.executable, "-m", "pytest"], cwd=tmp_path, env=entry.service.env)
    trace, parent = (tmp_path / "span").read_text().split()
    wanted = [
        parent,
        ("Click", entry.name),
        ("forward", entry.name),
        ("Click", owner.name),
        ("Input.dispatchMouseEvent", owner.name),
    ]
    eventually(lambda: collector.ancestry(trace, "Input.dispatchMouseEvent") == wanted)
    assert {resource["service.name"] for _, resource in collector.spans.copy().values()} == {"touchline"}
    assert "hunter2" not in str(collector.spans.copy())


def test_the_gateway_and_node_pass_their_spans_on(collector):
    script = f"""
    import {{ context, trace }} from "@opentelemetry/api";
    import {{ AsyncLocalStorageContextManager }} from "@opentelemetry/context-async-hooks";
    import {{ connect }} from "touchline";
    context.setGlobalContextManager(new AsyncLocalStorageContextManager());
    const client = await connect(), page = await client.browser();
    const span = trace.setSpanContext(context.active(), {{ traceId: "{TRACE[::-1]}", spanId: "{PARENT}", traceFlags: 1 }});
    await context.with(span, () => page.goto("data:text/html,"));
    await client.close();
    """
    run(["node", "--input-type=module", "-e", script], cwd=ROOT, env={**os.environ, **collector.env})
    with gateway(env={**os.environ, **collector.env}) as agent:
        meta = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
        agent._ask("tools/call", name="navigate", arguments={"url": "data:text/html,"}, _meta=meta)
    for trace in (TRACE, TRACE[::-1]):
        eventually(
            lambda trace=trace: (
                collector.ancestry(trace, "Page.navigate") == [PARENT, ("Navigate", None), ("Page.navigate", None)]
            )
        )
    assert collector.ancestry(TRACE, ".*CreateSession")[0] == PARENT


def test_a_webdriver_server_is_given_the_trace(collector, data, tmp_path, monkeypatch):
    heard = []
    with contextlib.closing(Listener(lambda connection: heard.append(connection.recv(1 << 16).decode()))) as server:
        text = table("[browsers.far]", url=server.url)
        monkeypatch.setenv("TRACEPARENT", f"00-{TRACE}-{PARENT}-01")
        with farming(tmp_path, text, **collector.env) as farm, pytest.raises(TouchlineError):
            farm.client.browser("far")
    span, _ = collector.spans[re.search(f"traceparent: 00-{TRACE}-(\\w+)-01", heard[0])[1]]
    call, _ = collector.spans[span.parent_span_id.hex()]
    assert (span.name, call.parent_span_id.hex()) == ("POST session", PARENT)
    assert call.status.code == call.status.STATUS_CODE_ERROR


def test_the_standard_variables_choose_the_protocol_and_turn_it_off(collector):
    server, taker = grpc.server(ThreadPoolExecutor(2)), Collector()
    trace_stubs.add_TraceServiceServicer_to_server(taker, server)
    metrics_stubs.add_MetricsServiceServicer_to_server(taker, server)
    url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()

    def serve_a_call(until=lambda: True, **variables):
        with serving(OTEL_METRIC_EXPORT_INTERVAL="100", **variables) as service:
            connect(service).close()
            eventually(until)

    serve_a_call(
        lambda: "touchline.sessions" in taker.metrics,
        OTEL_EXPORTER_OTLP_ENDPOINT=url,
        OTEL_EXPORTER_OTLP_PROTOCOL="grpc",
        OTEL_SERVICE_NAME="lab",
    )
    server.stop(None)
    assert [(it.name, resource["service.name"]) for it, resource in taker.spans.values()] == [
        ("touchline.v1.SessionService/GetServiceInfo", "lab")
    ]
    assert {"touchline.sessions", "touchline.queue.length", "touchline.call.duration"} <= taker.metrics
    serve_a_call(**collector.env, OTEL_SDK_DISABLED="true")
    assert (collector.spans, collector.metrics) == ({}, set())
    serve_a_call(**collector.env, OTEL_TRACES_EXPORTER="none")
    assert collector.spans == {} and "touchline.call.duration" in collector.metrics


def test_prometheus_sees_sessions_the_queue_devices_latency_and_errors(lab, data, tmp_path):
    with farming(tmp_path, pool_of(lab, lab.androids[:1]), "--max-sessions", "4") as farm:
        page, phone = farm.client.browser(), farm.client.mobile("android", app_id=DEMO)
        waiting = ThreadPoolExecutor(1).submit(farm.client.mobile, "android", app_id=DEMO)
        eventually(farm.client.queue)
        with pytest.raises(NotFoundError):
            page.locator("#none").click(timeout=1)
        _, text = exchange(urlsplit(farm.service.url).port, "GET", "/metrics", Authorization=f"Bearer {TOKEN}")
        assert {
            'touchline_sessions{platform="chromium",team=""} 1',
            'touchline_sessions{platform="android",team=""} 1',
            'touchline_seats{state="free"} 3',
            'touchline_queue_length{for="device"} 1',
            'touchline_queue_length{for="seat"} 0',
            'touchline_devices{pool="lab",state="leased"} 1',
            'touchline_devices{pool="lab",state="free"} 0',
            'touchline_call_duration_seconds_count{method="touchline.v1.SessionService/CreateSession"} 2',
            'touchline_call_errors_total{method="touchline.v1.GestureService/Click",reason="NOT_FOUND"} 1',
        } <= set(text.decode().splitlines())
        phone.close(detach=False)
        waiting.result(60).close(detach=False)
