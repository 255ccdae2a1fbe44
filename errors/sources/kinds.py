from errors.sources.files.reading import FILE_RECORD, FILE_ROW
from errors.sources.inbox.draining import INBOX_ROW
from errors.sources.sentry.logs import PUBLIC_EVENT, SERVER_EVENT

KINDS = [FILE_RECORD, FILE_ROW, INBOX_ROW, SERVER_EVENT, PUBLIC_EVENT]
