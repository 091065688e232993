"""template.yaml, with its parameters and references worked out for one deployment."""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml

REGION, ACCOUNT = "us-east-1", "123456789012"
FUNCTION = "AWS::Serverless::Function"

_PACKAGED = Path(__file__).with_name("sam")
# A wheel carries the application. A checkout has it at the top.
ROOT = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[4]


class _Loader(yaml.SafeLoader):
    pass


def _intrinsic(loader: yaml.SafeLoader, name: str, node: yaml.Node) -> dict[str, Any]:
    value = loader.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else node.value
    return {name if name in ("Ref", "Condition") else f"Fn::{name}": value}


_Loader.add_multi_constructor("!", _intrinsic)


@cache
def template() -> dict[str, Any]:
    return dict(yaml.load((ROOT / "template.yaml").read_text(encoding="utf-8"), _Loader))


class Application:
    def __init__(self, name: str, parameters: Mapping[str, object]) -> None:
        declared = template()["Parameters"]
        if unknown := parameters.keys() - declared.keys():
            raise KeyError(f"template.yaml has no parameter {min(unknown)}")
        self.name = name
        self.resources: dict[str, Any] = template()["Resources"]
        self.parameters = {key: str(parameters.get(key, each.get("Default", ""))) for key, each in declared.items()}
        # What only AWS can choose, such as the end of a secret's ARN, is put here once it is made.
        self.created: dict[str, str] = {}

    def of_type(self, kind: str) -> list[str]:
        return [logical for logical, resource in self.resources.items() if resource["Type"] == kind]

    def physical(self, logical: str) -> str:
        return f"{self.name}-{logical.lower()}"

    def properties(self, logical: str) -> Any:
        return self.resolve(self.resources[logical]["Properties"])

    def function(self, logical: str) -> dict[str, Any]:
        """A function's properties, with the globals that SAM merges in."""
        shared, own = self.resolve(template()["Globals"]["Function"]), self.properties(logical)
        variables = shared["Environment"]["Variables"] | own["Environment"]["Variables"]
        return dict(shared | own, Environment=variables, Layers=shared["Layers"] + own.get("Layers", []))

    def definition(self) -> dict[str, Any]:
        machine = self.properties("StateMachine")
        text = (ROOT / machine["DefinitionUri"]).read_text(encoding="utf-8")
        substituted = re.sub(r"\$\{(\w+)\}", lambda found: machine["DefinitionSubstitutions"][found[1]], text)
        return dict(json.loads(substituted))

    def resolve(self, value: Any) -> Any:
        match value:
            case {"Ref": name} | {"Fn::GetAtt": name}:
                return self._named(name)
            case {"Fn::Sub": text}:
                return re.sub(r"\$\{([\w:.]+)\}", lambda found: self._named(found[1]), text)
            case {"Fn::If": [condition, yes, no]}:
                return self.resolve(yes if self._holds({"Condition": condition}) else no)
            case dict():
                return {key: self.resolve(inner) for key, inner in value.items()}
            case list():
                return [self.resolve(inner) for inner in value]
        return value

    def _holds(self, condition: dict[str, Any]) -> bool:
        match condition:
            case {"Condition": name}:
                return self._holds(template()["Conditions"][name])
            case {"Fn::Not": [inner]}:
                return not self._holds(inner)
            case {"Fn::And": parts}:
                return all(map(self._holds, parts))
        one, other = self.resolve(condition["Fn::Equals"])
        return bool(one == other)

    def _named(self, name: str) -> str:
        """The value of a parameter, of a resource's name, or of `RESOURCE.ATTRIBUTE`."""
        pseudo = {"Partition": "aws", "Region": REGION, "AccountId": ACCOUNT, "StackName": self.name, "NoValue": ""}
        known = {f"AWS::{key}": value for key, value in pseudo.items()} | self.parameters | self.created
        if name in known:
            return known[name]
        logical, _, attribute = name.partition(".")
        kind, physical = self.resources[logical]["Type"], self.physical(logical)
        if kind == "AWS::Lambda::Alias":
            alias = self.properties(logical)
            return f"{function_arn(alias['FunctionName'])}:{alias['Name']}"
        if kind == "AWS::Serverless::StateMachine":
            return f"arn:aws:states:{REGION}:{ACCOUNT}:stateMachine:{physical}"
        arns = {
            FUNCTION: function_arn(physical),
            "AWS::S3::Bucket": f"arn:aws:s3:::{physical}",
            "AWS::DynamoDB::Table": f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{physical}",
        }
        return arns.get(kind, physical) if attribute else physical


def function_arn(name: str) -> str:
    return f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:{name}"
