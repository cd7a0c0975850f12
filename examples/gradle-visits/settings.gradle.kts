rootProject.name = "page-visits"
