<?php
require "Monolog/autoload.php";

function charge() {
    throw new RuntimeException("no funds", 0, new LogicException("closed"));
}

$formatter = new Monolog\Formatter\JsonFormatter();
$formatter->includeStacktraces();
$handler = (new Monolog\Handler\StreamHandler("php://stdout"))->setFormatter($formatter);
$log = new Monolog\Logger("pay", [$handler]);
$ids = ["user_id" => "u1", "trace_id" => "4bf92f3577b34da6a3ce929d0e0e4736"];
$log->info("started", $ids);
$log->warning("slow", $ids);
try {
    charge();
} catch (Exception $error) {
    $log->error("charge failed", $ids + ["exception" => $error]);
}
