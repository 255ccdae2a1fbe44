"""One frame: whose code it is, and a name for it that outlasts a release.

A change here moves logs to other groups; see `errors.logs.grouping`.
"""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

CACHED_FUNCTIONS = 4096


class Owner(StrEnum):
    APPLICATION = "application"
    # The application's own, but called from everywhere: what fails in it is its caller's bug.
    HELPER = "helper"
    LIBRARY = "library"


class Frame(NamedTuple):
    # As printed.
    path: str
    line: str
    function: str
    owner: Owner
    # The file, class or package, without the release's folder.
    module: str
    # Without generated parts. Empty for a function that has no name.
    name: str


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_library_path = re.compile(
    r"""(?:^|/)(?:site-packages|dist-packages|node_modules|vendor|gems|errata_sdk|\.yarn|pkg/mod)/
    | /lib(?:64)?/(?:python|pypy)\d | /Python[\d.]*/Lib/ | /lib/ruby/ | @v\d+\.\d
    | ^(?:<|node:|internal/|native$|index\ \d|\[internal)""",
    re.VERBOSE,
).search
_library_package = re.compile(
    _any_of(
        r"""javax? jakarta jdk sun kotlinx? scala groovy clojure akka android androidx dalvik reactor rx feign
        okhttp3 okio retrofit2 oracle redis lombok junit graphql liquibase freemarker play zio cats brave
        ch\.qos net\.(?:sf|bytebuddy) software\.amazon
        com\.(?:sun|google|fasterxml|zaxxer|mysql|microsoft|mongodb|amazonaws|azure|netflix|squareup|rabbitmq)
        com\.(?:ibm|oracle|android|stripe|datastax|clickhouse|alibaba|auth0|nimbusds|hazelcast|mchange|typesafe)
        org\.(?:springframework|apache|hibernate|eclipse|postgresql|mariadb|h2|sqlite|jboss|glassfish|junit)
        org\.(?:slf4j|jooq|jdbi|mybatis|aspectj|codehaus|jetbrains|json|yaml|bson|redisson|quartz|xnio|wildfly)
        org\.(?:elasticsearch|opensearch|flywaydb|thymeleaf|joda|bouncycastle|xml|w3c|gradle|keycloak)
        io\.(?:netty|grpc|micrometer|opentelemetry|sentry|undertow|vertx|quarkus|micronaut|ktor|reactivex)
        io\.(?:lettuce|r2dbc|smallrye|javalin|dropwizard|jsonwebtoken|github\.resilience4j)
        System Microsoft Npgsql Newtonsoft Dapper Polly Serilog NLog AutoMapper MediatR MassTransit Hangfire
        StackExchange MongoDB MySql MySqlConnector Grpc Google Amazon Azure RabbitMQ Confluent Castle Autofac
        FluentValidation RestSharp Refit Sentry OpenTelemetry Swashbuckle Quartz
        Illuminate Symfony Doctrine GuzzleHttp Monolog Laminas Slim yii"""
    )
    + r"[.\\]"
).match
_is_proxy = re.compile(r"CGLIB\$\$|\$Proxy\d|\$\$Lambda|Proxy\$|_ClientProxy|_Subclass|^lambda_method").search

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SHARED = "utils? utilities utility helpers? commons? shared middlewares? decorators? interceptors?"
_shared_folder = re.compile(_any_of(_SHARED)).fullmatch
_shared_file = re.compile(
    "(?:.* )?"
    + _any_of(f"{_SHARED} retry retries asserts? assertions preconditions guards? aspect errors exceptions")
).fullmatch
_shared_function = re.compile(
    r"""(?:require|ensure|assert|must|check|expect|verify)
        (?:\ (?:that|true|ok|not\ \w+|non\ \w+|present|fields?|keys?|arg|argument|state|status|response))?
    | fail | abort | invariant | unwrap | wrapper | wrapped | inner | (?:with\ )?retr(?:y|ies)
    | (?:do|make|send)\ request
    | (?:raise|throw)(?:\ .*)? | .*\ or\ (?:raise|throw|fail)""",
    re.VERBOSE,
).fullmatch
# A module that talks to a database or a partner, and those of its functions that serve any caller.
_gateway_file = re.compile(
    r"(?:.* )?(?:db|database|sql|jdbc|http|client|connection|pool|transport|rpc|(?:base|abstract)(?: .*)?)"
).fullmatch
_gateway_function = re.compile(
    r"(?:do )?(?:query|exec|execute|fetch|request|send|call|run|get|post|put|patch|delete|insert|update|do"
    r"|find|save|transaction|connect)(?: (?:by id|one|all|many|row|rows|val|json|sql|query|request|async))?"
).fullmatch

_is_release_folder = re.compile(
    r".*\d.*|[a-f]{7,}|tmp.*|\.*|current|latest|blue|green|canary|app|src|dist|build|out|code|task|workspace"
).fullmatch
_holds_releases = re.compile(r"releases?|deploys?|deployments?|builds?|versions?|revisions?|tmp").fullmatch
_holds_versions = re.compile(r"apis?|routes|routers|controllers|handlers|endpoints").fullmatch
_BUILD_HASH = re.compile(r"[.-](?=[A-Za-z_]*\d)\w{6,}(?=\.)|[.-][0-9a-f]{8,}(?=\.)|\?.*")

# In order, what each runtime adds to the name that the programmer wrote.
_GENERATED_IN_SCRIPTS = re.compile(
    r"""^(?:async\ |new\ |(?:block|rescue|ensure)\ (?:\(\d+\ levels\)\ )?in\ )+ | \ \[as\ .*
    | (?<![\w.]) (?:(?:Object|Module|Function|Array|Promise|Timeout|Immediate|process|module|exports)[.\#])+
    | [_$]\d{1,9}(?:_\d{1,9}){0,2}$""",
    re.VERBOSE,
)
_has_no_name = re.compile(
    r"<(?!module>|main>|top )|\{closure|^\?$|^_on(?:Timeout|Immediate)$|^_callee"
).search
_GENERATED_IN_CLASSES = [
    (re.compile(r"lambda\$(\w+?)\$\d+$|\$anonfun\$(\w+)"), r"\1\2"),
    (re.compile(r"[.+]<>c\w*|`\d+|\[[^\]]*\]|\$(?:\d+|default|lambda[$-]\d+)|\$\$[^.]*"), ""),
    (re.compile(r"[.+]<+(\w+)>.*"), r".\1"),
]


def file_frame(path: str, line: str, function: str, *, is_library: bool = False) -> Frame:
    """For Python, Node, Go, PHP and Ruby, where a function is known by its file."""
    owner, module, name = _in_file(path, function)
    return Frame(path, line, function, Owner.LIBRARY if is_library else owner, module, name)


def class_frame(path: str, line: str, function: str) -> Frame:
    """For Java and .NET, where a function's full name says where it is."""
    return Frame(path, line, function, *_in_class(function))


@lru_cache(maxsize=CACHED_FUNCTIONS)
def _in_file(path: str, function: str) -> tuple[Owner, str, str]:
    slashed = path.replace("\\", "/")
    *_, above, folder, file = f"//{slashed}".split("/")
    file = _BUILD_HASH.sub("", file)
    name = _GENERATED_IN_SCRIPTS.sub("", function)
    name = "" if _has_no_name(name) else name
    if _library_path(slashed):
        owner = Owner.LIBRARY
    else:
        owner = _owner(folder, file.rpartition(".")[0], re.split(r"[.#>:]", name)[-1])
    is_release = _holds_releases(above) or (_is_release_folder(folder) and not _holds_versions(above))
    return owner, file if is_release else f"{folder}/{file}", name


@lru_cache(maxsize=CACHED_FUNCTIONS)
def _in_class(function: str) -> tuple[Owner, str, str]:
    plain = function
    for pattern, replacement in _GENERATED_IN_CLASSES:
        plain = pattern.sub(replacement, plain)
    module, _, name = plain.rpartition(".")
    is_library = _library_package(function) or _is_proxy(function)
    *_, folder, unit = f".{module}".split(".")
    return Owner.LIBRARY if is_library else _owner(folder, unit, name), module, name


def is_library_class(function: str) -> bool:
    return bool(_library_package(function))


def _owner(folder: str, unit: str, function: str) -> Owner:
    if function == "_request":
        return Owner.HELPER
    folder, unit, function = (" ".join(_WORDS.findall(each)).lower() for each in (folder, unit, function))
    is_shared = _shared_folder(folder) or _shared_file(unit) or _shared_function(function)
    is_gateway = _gateway_file(unit) and _gateway_function(function)
    return Owner.HELPER if is_shared or is_gateway else Owner.APPLICATION
