"""What goes wrong in the two demo applications, and how often."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

FRIDGE, FIELD = "food_fastapi", "backend-api-service"
PRODUCTS = ["ГРЕЧКА", "Молоко 3,2%", "Сметана", "Хлеб бородинский", "Яблоки", "Творог", "Oat milk", "Eggs"]
ACTIVITIES = ["Вспашка", "Посев", "Опрыскивание", "Уборка"]

Payload = Callable[[Random], Any]


@dataclass(frozen=True)
class Failure:
    code: str
    route: str
    status: int
    exception: str
    # {n} becomes a number.
    message: str
    payload: Payload
    screen: str
    per_day: float = 0
    # Each is (hours ago when it began, hours it lasted, failures an hour).
    incidents: tuple[tuple[int, int, int], ...] = ()
    # Phones try again after 2, 4 and 8 seconds.
    retried: bool = False


def typed_product(chance: Random) -> Any:
    return {
        "registry_id": f"reg_{chance.randrange(1000, 9999)}",
        "products": chance.choice(PRODUCTS),
        "price": 1.5,
    }


def product_as_list(chance: Random) -> Any:
    return typed_product(chance) | {"products": [chance.choice(PRODUCTS)]}


def recipe(chance: Random) -> Any:
    return {
        "recipe_id": chance.randrange(300),
        "portions": chance.randint(1, 6),
        "use": chance.sample(PRODUCTS, 3),
    }


def consumption(chance: Random) -> Any:
    return {"item_id": f"itm_{chance.randrange(10**5)}", "grams": chance.randrange(50, 900, 50)}


def receipt(chance: Random) -> Any:
    paid_with = {"card_number": "4111 1111 1111 1111"}
    return {"draft_id": f"rcp_{chance.randrange(10**5)}", "barcode": "4607001771562", "payment": paid_with}


def upload(chance: Random) -> Any:
    return {"upload_id": f"upl_{chance.getrandbits(40):x}", "bytes": chance.randrange(10**6)}


def credentials(chance: Random) -> Any:
    return {"login": f"user{chance.randrange(900)}@example.com", "password": f"{chance.getrandbits(48):x}"}


def activity(chance: Random) -> Any:
    work = {"type": chance.choice(ACTIVITIES), "hectares": chance.randrange(5, 400) / 10}
    return {"field_id": f"fld_{chance.randrange(200)}", "activities": [work]}


FRIDGE_FAILURES = [
    Failure(
        "ERR-702",
        "/fridge/add-by-text",
        400,
        "asyncpg.exceptions.DataError",
        "invalid input for query argument $2 (expected str, got list)",
        product_as_list,
        "AddProduct",
        incidents=((4, 5, 45),),
    ),
    Failure(
        "ERR-701",
        "/fridge/add-by-text",
        400,
        "pydantic.ValidationError",
        "1 validation error for Product: price is not a valid decimal",
        typed_product,
        "AddProduct",
        14,
    ),
    Failure(
        "ERR-924",
        "/fridge/shadow-cook",
        503,
        "app.db.DatabaseTimeoutException",
        "statement timed out after {n} ms",
        recipe,
        "Recipe",
        incidents=((220, 9, 14), (9, 2, 9)),
        retried=True,
    ),
    Failure(
        "ERR-904",
        "/fridge/consume",
        503,
        "psycopg_pool.PoolTimeout",
        "couldn't get a connection after {n} ms",
        consumption,
        "Fridge",
        incidents=((52, 3, 30),),
        retried=True,
    ),
    Failure(
        "ERR-902",
        "/fridge/consume",
        409,
        "asyncpg.exceptions.SerializationError",
        "could not serialize access due to concurrent update",
        consumption,
        "Fridge",
        9,
    ),
    Failure(
        "ERR-901",
        "/fridge/consume",
        409,
        "app.errors.AlreadyConsumed",
        "item itm_{n} is already consumed",
        consumption,
        "Fridge",
        22,
    ),
    Failure(
        "ERR-721",
        "/receipt-draft/confirm",
        503,
        "app.broker.NatsNoResolversException",
        "no responders on receipts.confirmed",
        receipt,
        "Receipt",
        3,
        ((400, 6, 20),),
        retried=True,
    ),
    Failure(
        "ERR-801",
        "/voice-note",
        503,
        "app.speech.WhisperVTTException",
        "transcription took {n} ms",
        upload,
        "VoiceNote",
        18,
        ((120, 12, 10),),
    ),
    Failure(
        "ERR-802",
        "/product-photo",
        422,
        "app.vision.LowConfidence",
        "confidence 0.{n} is below the threshold",
        upload,
        "Camera",
        26,
    ),
    Failure(
        "ERR-705",
        "/product-photo",
        400,
        "PIL.UnidentifiedImageError",
        "cannot identify image file",
        upload,
        "Camera",
        7,
    ),
    Failure(
        "ERR-832",
        "/product-photo",
        503,
        "app.storage.S3UploadConnectionError",
        "storage did not answer in {n} ms",
        upload,
        "Camera",
        2,
        ((560, 4, 25),),
    ),
    Failure(
        "ERR-407",
        "/auth/login",
        401,
        "app.auth.WrongPassword",
        "Неверный логин или пароль",
        credentials,
        "Login",
        35,
    ),
    Failure(
        "ERR-401",
        "/fridge/consume",
        401,
        "jwt.ExpiredSignatureError",
        "Signature has expired",
        consumption,
        "Fridge",
        28,
    ),
    Failure(
        "ERR-601",
        "/fridge/integration/shop-mock/webhook",
        400,
        "app.shop.WebhookSignatureVerificationFailed",
        "signature does not match",
        receipt,
        "",
        5,
    ),
    Failure(
        "ERR-731",
        "/receipt-draft/confirm",
        502,
        "httpx.ReadTimeout",
        "the fiscal service did not answer in {n} ms",
        receipt,
        "Receipt",
        incidents=((30, 31, 1),),
    ),
    Failure("ERR-999", "/fridge/shadow-cook", 500, "KeyError", "'portions'", recipe, "Recipe", 2),
]
FIELD_FAILURES = [
    Failure(
        "ERR-702",
        "/field-activity/save",
        500,
        "asyncpg.exceptions.QueryCanceledError",
        "canceling statement due to statement timeout",
        activity,
        "Report",
        4,
        ((7, 3, 20),),
        retried=True,
    ),
    Failure(
        "ERR-701",
        "/field-activity/save",
        400,
        "pydantic.ValidationError",
        "activities must not be empty",
        activity,
        "Report",
        11,
    ),
    Failure(
        "ERR-801",
        "/stock/write-off",
        422,
        "app.stock.NotEnoughStock",
        "На складе не хватает {n} кг",
        activity,
        "Stock",
        8,
    ),
    Failure(
        "ERR-902",
        "/field-activity/save",
        500,
        "app.events.MissingTraceId",
        "event was not published: trace id is missing",
        activity,
        "Report",
        2,
        ((300, 8, 6),),
    ),
]
