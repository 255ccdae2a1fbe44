import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import net.logstash.logback.encoder.LogstashEncoder;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.ThreadContext;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.logging.log4j.core.config.builder.api.ConfigurationBuilderFactory;
import org.slf4j.MDC;

public class Pay {
    static final String TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";

    static Exception charge() {
        return new java.sql.SQLException("no funds", new IllegalStateException("closed"));
    }

    static void logback() {
        var context = new LoggerContext();
        var encoder = new LogstashEncoder();
        encoder.setContext(context);
        encoder.setCustomFields("{\"service\": \"pay\"}");
        encoder.start();
        var console = new ConsoleAppender<ILoggingEvent>();
        console.setContext(context);
        console.setEncoder(encoder);
        console.start();
        var log = context.getLogger("shop.Pay");
        log.addAppender(console);
        MDC.put("userId", "u1");
        MDC.put("traceId", TRACE);
        log.info("started");
        log.warn("slow");
        log.error("charge failed", charge());
    }

    static void log4j() {
        var builder = ConfigurationBuilderFactory.newConfigurationBuilder();
        var layout = builder.newLayout("JsonLayout").addAttribute("compact", true).addAttribute("eventEol", true)
            .addAttribute("properties", true)
            .addComponent(builder.newKeyValuePair("service", "pay"));
        builder.add(builder.newAppender("out", "Console").add(layout));
        builder.add(builder.newRootLogger(Level.INFO).add(builder.newAppenderRef("out")));
        Configurator.initialize(builder.build());
        var log = LogManager.getLogger("shop.Pay");
        ThreadContext.put("userId", "u1");
        ThreadContext.put("traceId", TRACE);
        log.info("started");
        log.warn("slow");
        log.error("charge failed", charge());
    }

    public static void main(String[] arguments) {
        if (arguments[0].equals("logback")) logback(); else log4j();
    }
}
