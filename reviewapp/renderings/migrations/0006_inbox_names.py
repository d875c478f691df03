"""Two models take new names. Their tables stay as they are."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("renderings", "0005_layers")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Forwarded", "ClusterMember"),
                migrations.AlterModelTable("ClusterMember", "renderings_forwarded"),
                migrations.RenameModel("Departure", "InboxExit"),
                migrations.AlterModelTable("InboxExit", "renderings_departure"),
            ]
        )
    ]
