"""The team's figures and its disagreements, for other systems."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.base.api import validated
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.projects.workflow import Evidence
from reviewapp.review import second_reviews
from reviewapp.review.api import DecisionSerializer
from reviewapp.teams import figures, settling

TAGS = ["team"]
PAGE = 100


class PeriodSerializer(serializers.Serializer):
    days = serializers.IntegerField(
        min_value=1, max_value=figures.MOST_DAYS, default=figures.USUAL_DAYS, help_text="Today included."
    )


class ShareSerializer(serializers.Serializer):
    share = serializers.IntegerField(min_value=0, max_value=100, help_text="In percent.")


class AgreementSerializer(serializers.Serializer):
    pairs = serializers.IntegerField()
    value = serializers.FloatField(allow_null=True)
    low = serializers.FloatField(allow_null=True, help_text="Of its 95% interval.")
    high = serializers.FloatField(allow_null=True)
    missing = serializers.CharField(allow_blank=True, help_text="Why there is no value yet.")

    def to_representation(self, evidence: Evidence) -> dict[str, Any]:
        figure = evidence.figures[0] if evidence.figures else None
        interval = {name: getattr(figure, name, None) for name in ("value", "low", "high")}
        return {"pairs": evidence.sample, **interval, "missing": evidence.missing}


class OutputSerializer(serializers.Serializer):
    name = serializers.CharField(allow_blank=True, help_text="Empty for the whole team.")
    decisions = serializers.IntegerField()
    untimed = serializers.IntegerField(help_text="Those given in bulk, or without `duration_ms`.")
    median_seconds = serializers.FloatField(allow_null=True)
    agreement = AgreementSerializer()


class TeamSerializer(ShareSerializer):
    since = serializers.DateField()
    team = OutputSerializer()
    people = OutputSerializer(many=True, help_text="Only yourself, unless you are an admin.")
    by_day = serializers.DictField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="By `name`: the decisions of each day from `since` on.",
    )
    kappa = AgreementSerializer()
    waiting = serializers.IntegerField(allow_null=True, help_text=f"For admins; to {figures.MOST_COUNTED}.")
    disputed = serializers.IntegerField(allow_null=True, help_text="Likewise.")


class AfterItemSerializer(serializers.Serializer):
    after = serializers.IntegerField(min_value=0, max_value=2**63 - 1, default=0, help_text="The last `id`.")


class DisagreementSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    item = serializers.IntegerField(source="item_id")
    file = serializers.CharField(source="item.path")
    first = DecisionSerializer()
    second = DecisionSerializer(source="second.as_decision")


class SettlementSerializer(serializers.Serializer):
    opinion = serializers.IntegerField(help_text="The `id` of the first or the second, which is to stand.")


@extend_schema(
    summary="Throughput and agreement", tags=TAGS, parameters=[PeriodSerializer], responses=TeamSerializer
)
@api_view(["GET"])
def team(request: Request, slug: str) -> Response:
    project = project_for(request.user, slug, may=Permission.REVIEW)
    asked = {"project": project, "viewer": request.user, **validated(PeriodSerializer, request.query_params)}
    return Response(TeamSerializer({**vars(figures.report(**asked)), "by_day": figures.by_day(**asked)}).data)


@extend_schema(
    summary="Set the share of items that get a second opinion",
    tags=TAGS,
    request=ShareSerializer,
    responses=ShareSerializer,
)
@api_view(["POST"])
def share(request: Request, slug: str) -> Response:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    sent = validated(ShareSerializer, request.data)
    second_reviews.set_share(project=project, by=people.signed_in(request), **sent)
    return Response(sent)


@extend_schema(
    summary=f"Disagreements that wait for an admin, {PAGE} at a time, oldest first",
    tags=TAGS,
    parameters=[AfterItemSerializer],
    responses=DisagreementSerializer(many=True),
)
@api_view(["GET"])
def disagreements(request: Request, slug: str) -> Response:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    after = validated(AfterItemSerializer, request.query_params)["after"]
    found = settling.disputes(project).filter(pk__gt=after).defer("first__content")
    return Response(DisagreementSerializer(found[:PAGE], many=True).data)


@extend_schema(
    summary="Settle a disagreement",
    tags=TAGS,
    request=SettlementSerializer,
    responses={201: DecisionSerializer},
)
@api_view(["POST"])
def settle(request: Request, slug: str, item_id: int) -> Response:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    item, sent = get_object_or_404(project.items, pk=item_id), validated(SettlementSerializer, request.data)
    ruling = settling.settle(item=item, admin=people.signed_in(request), **sent)
    return Response(DecisionSerializer(ruling).data, status=201)
