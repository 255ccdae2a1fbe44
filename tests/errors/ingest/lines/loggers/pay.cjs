const ids = { userId: "u1", trace_id: "4bf92f3577b34da6a3ce929d0e0e4736" };

function charge() {
  throw new TypeError("no funds");
}

function winston() {
  const { createLogger, format, transports } = require("winston");
  return createLogger({
    format: format.combine(format.timestamp(), format.errors({ stack: true }), format.json()),
    defaultMeta: { service: "pay", ...ids },
    transports: [new transports.Console()],
  });
}

const name = process.argv[2];
const log = {
  pino: () => require("pino")({ name: "pay", base: ids }),
  bunyan: () => require("bunyan").createLogger({ name: "pay", hostname: "pay-1", ...ids }),
  winston,
}[name]();
log.info("started");
log.warn("slow");
try {
  charge();
} catch (error) {
  name === "winston" ? log.error("charge failed", error) : log.error(error, "charge failed");
}
