// Prints what Google's Go libraries get from their default credentials.
package main

import (
	"context"
	"fmt"
	"log"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/iamcredentials/v1"
	"google.golang.org/api/idtoken"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	credentials := must(google.FindDefaultCredentials(ctx, iamcredentials.CloudPlatformScope))
	fmt.Println("access", must(credentials.TokenSource.Token()).AccessToken)
	source := must(idtoken.NewTokenSource(ctx, "https://app.example"))
	fmt.Println("id", must(source.Token()).AccessToken)
	email := must(metadata.Email("default"))
	accounts := must(iamcredentials.NewService(ctx)).Projects.ServiceAccounts
	request := &iamcredentials.SignBlobRequest{Payload: "aGVsbG8="}
	fmt.Println("signature", must(accounts.SignBlob("projects/-/serviceAccounts/"+email, request).Do()).SignedBlob)
	fmt.Println("email", email)
	fmt.Println("project", credentials.ProjectID)
}
