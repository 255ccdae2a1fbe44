from django.contrib import admin
from django.contrib.auth.models import Group, User

# The People page replaces these: Django's groups and permissions grant nothing here.
admin.site.unregister([Group, User])
