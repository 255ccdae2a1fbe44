from errors.base.web.api import Router
from errors.logs.setaside.api import SetAsideViewSet

router = Router()
router.register("set-aside-logs", SetAsideViewSet)
api = router.urls
