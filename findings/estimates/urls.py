from django.urls import path

from findings.estimates import views

urlpatterns = [
    path("estimates/", views.estimates, name="estimates"),
    path("estimates/draw/", views.draw, name="estimates-draw"),
    path("estimates/rate/", views.rate, name="estimates-rate"),
    path("estimates/eras/", views.eras, name="estimates-eras"),
    path("repeat/", views.repeat, name="study-repeat"),
    path("then-and-now/", views.then_and_now, name="then-and-now"),
    path("then-and-now.<slug:extension>", views.then_and_now_download, name="then-and-now-download"),
]
