using var factory = LoggerFactory.Create(logging => logging.AddJsonConsole(options => options.TimestampFormat = "O"));
var log = factory.CreateLogger("Shop.Pay");
log.LogInformation("started");
log.LogWarning("slow");
try
{
    charge();
}
catch (Exception error)
{
    log.LogError(error, "charge failed for {UserId}", "u1");
}

static void charge() => throw new InvalidOperationException("no funds");
