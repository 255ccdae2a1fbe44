// Fails a request under OpenTelemetry's Node SDK, whose exporters send JSON or, given "proto", protobuf.
import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchLogRecordProcessor, LoggerProvider } from "@opentelemetry/sdk-logs";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";

const { OTLPLogExporter } = await import(`@opentelemetry/exporter-logs-otlp-${process.argv[2]}`);
const { OTLPTraceExporter } = await import(`@opentelemetry/exporter-trace-otlp-${process.argv[2]}`);
const resource = resourceFromAttributes({ "service.name": "orders", "service.version": "2.1.0" });
const logs = new LoggerProvider({ resource, processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter() })] });
const traces = new BasicTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
const log = logs.getLogger("billing");

function charge() {
  throw Object.assign(new TypeError("the card has no number"), { code: "E_CARD" });
}

const attributes = { "http.request.method": "POST", "url.path": "/pay", "http.response.status_code": 502 };
const span = traces.getTracer("billing").startSpan("POST /pay", { attributes });
log.emit({ severityNumber: 9, body: "started" });
try {
  charge();
} catch (error) {
  span.recordException(error);
  log.emit({
    severityNumber: 17,
    body: "charge failed",
    context: trace.setSpan(ROOT_CONTEXT, span),
    attributes: { "exception.type": error.name, "exception.message": error.message, "exception.stacktrace": error.stack },
  });
}
span.end();
await traces.shutdown();
await logs.shutdown();
