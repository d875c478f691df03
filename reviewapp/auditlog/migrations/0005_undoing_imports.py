from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("journal", "0004_layers"),
    ]

    operations = [
        migrations.AlterField(
            model_name="auditentry",
            name="action",
            field=models.CharField(
                choices=[
                    ("sign_in", "Sign-in"),
                    ("failed_sign_in", "Failed sign-in"),
                    ("role", "Role change"),
                    ("export", "Export"),
                    ("deletion", "Deletion"),
                    ("retention", "Retention period"),
                    ("webhook", "Webhook"),
                    ("activation", "Model activation"),
                    ("version", "Model version"),
                    ("cancellation", "Cancelled job"),
                    ("token", "API token"),
                    ("password", "Password"),
                    ("project", "New project"),
                    ("settings", "Settings"),
                    ("watch", "Watched folder"),
                    ("classes", "Classes"),
                    ("restore", "Restore"),
                    ("undone_import", "Undone import"),
                ],
                db_column="deed",
                max_length=20,
            ),
        ),
    ]
