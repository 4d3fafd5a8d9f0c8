"""What each request to the chain costs, in cycles. A change here needs a new protocol version."""

DEPLOY = 50_000
DEPLOY_PER_SOURCE_BYTE = 100
TIMER_REQUEST = 200
SEND = 80
UNFUNDED_MESSAGE = 1_000
CALL = 500
READ = 40
READ_PER_KIB = 7
SCAN_PER_ENTRY = 20
WRITE = 80
EVENT = 40
TRANSFER = 100
HASH = 20
HASH_PER_WORD = 6
