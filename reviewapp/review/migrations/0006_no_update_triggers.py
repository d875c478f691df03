"""Predictions are deleted and inserted, so the triggers on their UPDATE never fired."""

from django.db import migrations

DROP = """
DROP TRIGGER pair_updated ON training_prediction;
DROP TRIGGER count_before_update ON training_prediction;
DROP TRIGGER count_after_update ON training_prediction;
"""
CREATE = """
CREATE TRIGGER pair_updated AFTER UPDATE ON training_prediction REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION pair_predictions();
CREATE TRIGGER count_before_update AFTER UPDATE ON training_prediction REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_predictions('-1');

CREATE TRIGGER count_after_update AFTER UPDATE ON training_prediction REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION count_predictions('1');
"""


class Migration(migrations.Migration):
    dependencies = [("review", "0005_related_names")]

    operations = [migrations.RunSQL([DROP], [CREATE])]
